#include "nlptrain/data/text_pairs.h"

#include "data_file.h"
#include "nlptrain/core/error.h"
#include "nlptrain/io/paths.h"

namespace nlptrain::data {
namespace {

using PairConsumer = std::function<bool(TextPair)>;

std::vector<Role> roles_of(PairFormat format, const records::Dialect& dialect) {
  if (!dialect.has_header && !format.source.is_settled && format.has_usual_order)
    format.source.choices.push_back({"1"});
  if (!dialect.has_header && !format.target.is_settled && format.has_usual_order)
    format.target.choices.push_back({"2"});
  return {format.source, format.target};
}

class PairReader {
 public:
  PairReader(const PairFormat& format, const records::Dialect& dialect, const PairConsumer& consume)
      : format_(format),
        dialect_(dialect),
        consume_(consume),
        chooser_(roles_of(format, dialect), format.kept) {}

  [[nodiscard]] bool is_wanted() const { return wanted_; }
  [[nodiscard]] std::string account() const { return chooser_.account(); }

  void read_aligned(const fs::path& source, const fs::path& target) {
    read_aligned_lines(
        source, target, dialect_.encoding,
        [&](const std::string& one, const std::string& other, const std::string& place) {
          return wanted_ = consume_({one, other, place});
        });
  }

  void read(const fs::path& path) {
    if (io::format_of(path) == ".story" && format_.from_story) {
      records::TextReader story(path, dialect_.encoding);
      wanted_ = consume_(format_.from_story(story));
      return;
    }
    with_regular_file(path, [&](const fs::path& file, const Renamer& renamed) {
      const records::RecordOptions options{
          .dialect = dialect_, .known_columns = chooser_.known_names(), .keeps_empty_texts = true};
      std::optional<records::RecordFormat> kind = records::record_format_of(path);
      if (!kind) kind = find_format(file, dialect_, options.known_columns);
      if (!kind) {
        read_lines(file, renamed);
        return;
      }
      const bool has_header = kind == records::RecordFormat::kTable && dialect_.has_header;
      const auto take = [&](const Json& record, const std::string& place) {
        return wanted_ = consume_(pair_in(record, renamed(place), has_header));
      };
      records::read_records(file, *kind, take, options);
    });
  }

 private:
  void read_lines(const fs::path& file, const Renamer& renamed) {
    refuse_headless_table(file, dialect_);
    refuse_to_keep_from_lines(file, format_.kept);
    records::TextReader reader(file, dialect_.encoding);
    for (std::string line; wanted_ && reader.read_line(line);)
      wanted_ = consume_({line, "", renamed(reader.place())});
  }

  TextPair pair_in(const Json& record, const std::string& place, bool has_header) {
    const std::string nested = format_.nested.empty() ? "" : find_column(record, format_.nested);
    if (!nested.empty() && record[nested].is_object()) {
      Json flat = record[nested];
      for (const auto& [name, cell] : record.items()) {
        if (name != nested && !flat.contains(name)) flat[name] = cell;
      }
      flat.erase(nested);
      return pair_in(flat, place, has_header);
    }
    chooser_.choose(record, place);
    chooser_.require_roles(place, has_header);
    const auto side = [&](std::size_t role) -> Json {
      if (chooser_.columns(role).empty()) return "";
      const std::string& column = chooser_.columns(role).front();
      try {
        return record[column].is_null() ? Json("") : format_.side_of(record[column]);
      } catch (const InputError& error) {
        throw InputError("{}: \"{}\" {}", place, column, error.what());
      }
    };
    return {side(0), side(1), place, chooser_.kept_cells(record, place)};
  }

  const PairFormat& format_;
  const records::Dialect& dialect_;
  const PairConsumer& consume_;
  ColumnChooser chooser_;
  bool wanted_ = true;
};

}  // namespace

SplitFiles list_pair_files(const SplitSource& split, const PairFormat& format) {
  return format.from_story ? list_split_files(split, {".story"}) : list_split_files(split);
}

std::string read_pairs(const SplitFiles& files, const PairFormat& format,
                       const records::Dialect& dialect, const PairConsumer& consume) {
  PairReader reader(format, dialect, consume);
  for (std::size_t i = 0; i < files.sources.size() && reader.is_wanted(); ++i) {
    if (files.targets.empty()) {
      reader.read(files.sources[i]);
    } else {
      reader.read_aligned(files.sources[i], files.targets[i]);
    }
  }
  return reader.account();
}

}  // namespace nlptrain::data
