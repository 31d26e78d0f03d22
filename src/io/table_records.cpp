#include <algorithm>
#include <vector>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/record_reader.h"
#include "nlptrain/io/text_reader.h"

namespace nlptrain::io {
namespace {

class RowReader {
 public:
  explicit RowReader(const fs::path& path) : reader_(path, /*is_table=*/true) {}

  // Reads the next row that has any text. False at the end of the file.
  bool read(std::vector<std::string>& fields) {
    while (reader_.read_line(line_)) {
      if (trim(line_).empty()) continue;
      if (separator_ == 0) choose_separator();
      place_ = reader_.place();
      fields.clear();
      for (position_ = 0; position_ <= line_.size(); ++position_) fields.push_back(read_field());
      if (std::ranges::any_of(fields, [](const auto& field) { return !trim(field).empty(); }))
        return true;
    }
    return false;
  }

  // Where the last row began.
  [[nodiscard]] const std::string& place() const { return place_; }

 private:
  void choose_separator() {
    separator_ = std::ranges::max(std::string_view(",;\t"), {},
                                  [&](char c) { return std::ranges::count(line_, c); });
  }

  // Leaves `position_` on the separator after the field, or at the end of the line.
  std::string read_field() {
    const std::size_t first = line_.find_first_not_of(' ', position_);
    if (first != std::string::npos && line_[first] == '"') {
      position_ = first + 1;
      return read_quoted_field();
    }
    const std::size_t begin = position_;
    position_ = std::min(line_.find(separator_, begin), line_.size());
    return line_.substr(begin, position_ - begin);
  }

  std::string read_quoted_field() {
    std::string field;
    while (true) {
      const std::size_t quote = line_.find('"', position_);
      field += line_.substr(position_, quote - position_);
      if (quote == std::string::npos) {
        if (!reader_.read_line(line_)) throw InputError("{}: a quote is never closed", place_);
        field += '\n';
        position_ = 0;
      } else if (line_[quote + 1] == '"') {
        field += '"';
        position_ = quote + 2;
      } else {
        position_ = std::min(line_.find_first_not_of(' ', quote + 1), line_.size());
        if (position_ == line_.size() || line_[position_] == separator_) return field;
        throw InputError(
            R"({}: text follows a closing quote; inside a quoted field, write "" for ")", place_);
      }
    }
  }

  TextReader reader_;
  std::string line_;
  std::size_t position_ = 0;
  char separator_ = 0;
  std::string place_;
};

}  // namespace

void read_table_records(const std::filesystem::path& path, const RecordConsumer& consume) {
  RowReader rows(path);
  std::vector<std::string> header;
  if (!rows.read(header)) return;
  const std::string header_place = rows.place();
  for (const std::string& name : header) {
    if (!trim(name).empty() && std::ranges::count(header, name) > 1) {
      throw InputError("{}: two columns are named \"{}\"", header_place, utf8_prefix(name, 80));
    }
  }
  for (std::vector<std::string> fields; rows.read(fields);) {
    if (fields.size() != header.size()) {
      throw InputError("{}: the row has {} fields, and the header ({}) has {}", rows.place(),
                       fields.size(), header_place, header.size());
    }
    Json record = Json::object();
    for (std::size_t i = 0; i < header.size(); ++i) record[header[i]] = std::move(fields[i]);
    if (!consume(record, rows.place())) return;
  }
}

}  // namespace nlptrain::io
