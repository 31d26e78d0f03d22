#include "nlptrain/records/utf8_reader.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/io/paths.h"

namespace nlptrain::records {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kEncodedBlockBytes = 1U << 16U;
constexpr const char* kUtf8 = "UTF-8";

std::shared_ptr<void> converter_from(const std::string& name) {
  // After a slash, iconv takes orders to drop what it cannot convert.
  if (!name.empty() && name.find('/') == std::string::npos) {
    // The second spelling is for Python's names, such as latin-1 and utf-8-sig.
    for (const std::string& spelling : {name, replace_all(column_key(name), "utf8sig", kUtf8)}) {
      iconv_t converter = iconv_open(kUtf8, spelling == "utf8" ? kUtf8 : spelling.c_str());
      if (reinterpret_cast<std::intptr_t>(converter) != -1) return {converter, iconv_close};
    }
  }
  throw InputError("expected auto or an encoding such as utf-8 or windows-1251, got {:?}",
                   utf8_prefix(name, 80));
}

std::string encoding_of(std::string_view start, const std::string& given) {
  for (const auto& [mark, name] : {std::pair("\xef\xbb\xbf"sv, kUtf8),
                                   {"\xff\xfe\0\0"sv, "UTF-32LE"},
                                   {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                   {"\xff\xfe"sv, "UTF-16LE"},
                                   {"\xfe\xff"sv, "UTF-16BE"}}) {
    if (start.starts_with(mark)) return name;
  }
  return given.empty() ? kUtf8 : given;
}

// Advice on encodings would send the owner of such a file the wrong way.
void refuse_binary_formats(std::string_view start, const std::string& name) {
  const bool is_zip = start.starts_with("PK\x03\x04");
  if (start.starts_with("\xd0\xcf\x11\xe0") ||
      (is_zip && (start.find("xl/") != std::string::npos || io::extension_of(name) == ".xlsx" ||
                  start.find("opendocument.spreadsheet") != std::string::npos))) {
    throw InputError("{}: this is an Excel workbook, or the like; save its sheet as CSV UTF-8",
                     name);
  }
  if (is_zip || start.starts_with("\x1f\x8b"))
    throw InputError("{}: this is a compressed file; unpack it first", name);
  // The magic, and the first byte of a page's header.
  if (start.starts_with("PAR1\x15"))
    throw InputError("{}: this is a Parquet file, so its name must end in .parquet", name);
}

}  // namespace

void require_encoding(const std::string& name) {
  converter_from(name);
}

Utf8Reader::Utf8Reader(const fs::path& path, const std::string& encoding) : file_(path) {
  read_raw();
  refuse_binary_formats(raw_, name());
  encoding_ = encoding_of(raw_, encoding);
  converter_ = converter_from(encoding_);
  // To iconv they are as good as any character.
  const auto zeros = std::ranges::count(raw_, '\0');
  if (encoding.empty() && encoding_ == kUtf8 && zeros > 1 && 16 * zeros > std::ssize(raw_)) {
    throw InputError(
        "{}:1: it is full of zero bytes, so it is not UTF-8 text; if it is UTF-16, set "
        "data.encoding to utf-16le or utf-16be",
        name());
  }
}

bool Utf8Reader::read_raw() {
  const std::size_t held = raw_.size();
  raw_.resize(held + kEncodedBlockBytes);
  raw_.resize(held + file_.read(std::span(raw_).subspan(held)));
  return raw_.size() > held;
}

// What is sound goes out first. A character that the block's end has cut stays in `raw_`.
bool Utf8Reader::append_block(std::string& text) {
  constexpr std::size_t kUsualGrowth = 3;
  constexpr std::size_t kLongestCharacter = 16;
  for (bool can_go_on = true; can_go_on;) {
    const bool is_end = raw_.empty() && !read_raw();
    std::string converted(kUsualGrowth * raw_.size() + kLongestCharacter, '\0');
    char* input = raw_.data();
    char* output = converted.data();
    std::size_t left = raw_.size();
    std::size_t room = converted.size();
    errno = 0;
    // Given no input, iconv lets go of a letter that it held in case an accent followed.
    iconv(converter_.get(), is_end ? nullptr : &input, &left, &output, &room);
    const bool is_invalid = errno == EILSEQ;
    raw_.erase(0, raw_.size() - left);
    converted.resize(converted.size() - room);
    line_feeds_ += std::ranges::count(converted, '\n');
    if (line_feeds_ == 0) carriage_returns_ += std::ranges::count(converted, '\r');
    text += converted;
    if (is_end || !converted.empty()) return !converted.empty();
    can_go_on = raw_.empty() || (!is_invalid && read_raw());
  }
  throw InputError(
      "{}:{}: not valid {}; save the file as UTF-8, or name the data's encoding in data.encoding. "
      "Excel's plain CSV is often windows-1252",
      name(), 1 + (line_feeds_ > 0 ? line_feeds_ : carriage_returns_), encoding_);
}

}  // namespace nlptrain::records
