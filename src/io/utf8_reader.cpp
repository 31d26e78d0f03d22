#include "nlptrain/io/utf8_reader.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/unicode.h"
#include "warn_once.h"

namespace nlptrain::io {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kEncodedBlockBytes = 1U << 16U;
constexpr int kSampleBlocks = 16;
constexpr const char* kUtf8 = "UTF-8";
constexpr const char* kWestern = "Windows-1252";

// Null for UTF-8.
std::shared_ptr<void> converter_from(const std::string& name) {
  if (column_key(name) == "utf8" || column_key(name) == "utf8sig") return nullptr;
  // After a slash, iconv takes orders to drop what it cannot convert.
  if (!name.empty() && name.find('/') == std::string::npos) {
    // The second spelling is for Python's names, such as latin-1.
    for (const std::string& spelling : {name, column_key(name)}) {
      iconv_t converter = iconv_open(kUtf8, spelling.c_str());
      if (reinterpret_cast<std::intptr_t>(converter) != -1) return {converter, iconv_close};
    }
  }
  throw InputError("expected auto or an encoding such as utf-8 or windows-1251, got {:?}",
                   utf8_prefix(name, 80));
}

std::string marked_encoding(std::string_view start) {
  for (const auto& [mark, name] : {std::pair("\xef\xbb\xbf"sv, kUtf8),
                                   {"\xff\xfe\0\0"sv, "UTF-32LE"},
                                   {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                   {"\xff\xfe"sv, "UTF-16LE"},
                                   {"\xfe\xff"sv, "UTF-16BE"}}) {
    if (start.starts_with(mark)) return name;
  }
  return "";
}

// In UTF-16, every other byte of ASCII text is zero.
std::string unmarked_utf16(std::string_view start) {
  if (start.size() < 4 || (start[0] == 0) == (start[1] == 0)) return "";
  if (start[0] == 0 && start[2] == 0) return "UTF-16BE";
  return start[1] == 0 && start[3] == 0 ? "UTF-16LE" : "";
}

// Western words have an accent here and there. Cyrillic, Greek or Chinese ones are runs of such
// bytes, which Windows-1252 would garble.
bool has_lone_accents(std::string_view text) {
  constexpr std::size_t kLongRun = 4;
  std::size_t all = 0;
  std::size_t in_long_runs = 0;
  std::size_t run = 0;
  for (const char byte : text) {
    run = (byte & 0x80) == 0 ? 0 : run + 1;
    if (run > 0) ++all;
    if (run >= kLongRun) in_long_runs += run == kLongRun ? kLongRun : 1;
  }
  return 3 * in_long_runs <= all;
}

}  // namespace

void require_encoding(const std::string& name) {
  converter_from(name);
}

Utf8Reader::Utf8Reader(const fs::path& path, const std::string& encoding) : file_(path) {
  read_raw();
  for (const std::string& found : {marked_encoding(raw_), encoding, unmarked_utf16(raw_)}) {
    if (encoding_.empty() && !found.empty()) settle(found);
  }
}

bool Utf8Reader::read_raw() {
  const std::size_t held = raw_.size();
  raw_.resize(held + kEncodedBlockBytes);
  raw_.resize(held + file_.read(std::span(raw_).subspan(held)));
  return raw_.size() > held;
}

void Utf8Reader::settle(const std::string& encoding) {
  encoding_ = encoding;
  converter_ = converter_from(encoding);
}

void Utf8Reader::guess_encoding() {
  // A block at a time, so that each of many small files does not clear room for a whole sample.
  for (int block = 0; block < kSampleBlocks; ++block) {
    if (!read_raw()) break;
  }
  is_guessed_ = std::ranges::none_of(split(raw_, "\n"), is_mostly_utf8) &&
                raw_.find('\0') == std::string::npos && has_lone_accents(raw_);
  settle(is_guessed_ ? kWestern : kUtf8);
  if (is_guessed_) {
    warn_once(fmt::format("{}: not UTF-8, so it is read as {}; data.encoding can name another",
                          name(), kWestern));
  }
}

void Utf8Reader::refuse_utf8_lines() const {
  const std::vector<std::string_view> lines = split(raw_, "\n");
  const auto found = std::ranges::find_if(lines, is_mostly_utf8);
  if (found == lines.end()) return;
  throw InputError(
      "{}:{}: this line is UTF-8, and earlier ones are not; save the file as UTF-8, or name its "
      "encoding in data.encoding",
      name(), lines_passed_ + 1 + (found - lines.begin()));
}

std::string Utf8Reader::place_after(std::string_view text) const {
  return fmt::format("{}:{}", name(), lines_passed_ + 1 + std::ranges::count(text, '\n'));
}

// Leaves in `raw_` a character that the block's end has cut.
void Utf8Reader::convert_into(std::string& text, bool is_last) {
  constexpr std::size_t kMostGrowth = 6;
  std::string converted(kMostGrowth * raw_.size(), '\0');
  char* input = raw_.data();
  char* output = converted.data();
  std::size_t left = raw_.size();
  std::size_t room = converted.size();
  const bool has_failed =
      iconv(converter_.get(), &input, &left, &output, &room) == static_cast<std::size_t>(-1) &&
      (errno != EINVAL || is_last);
  converted.resize(converted.size() - room);
  if (has_failed) {
    throw InputError("{}: not valid {}; data.encoding can name another encoding",
                     place_after(converted), encoding_);
  }
  raw_.erase(0, raw_.size() - left);
  text += converted;
}

bool Utf8Reader::append_block(std::string& text) {
  const std::size_t held = text.size();
  while (text.size() == held) {
    const bool is_last = !read_raw();
    if (raw_.empty()) return false;
    if (encoding_.empty() && !is_ascii(raw_)) guess_encoding();
    if (is_guessed_) refuse_utf8_lines();
    if (converter_) {
      convert_into(text, is_last);
    } else {
      text += raw_;
      raw_.clear();
    }
  }
  lines_passed_ += std::ranges::count(std::string_view(text).substr(held), '\n');
  return true;
}

}  // namespace nlptrain::io
