#include "nlptrain/io/text_reader.h"

#include <utf8proc.h>

#include "nlptrain/core/error.h"

namespace nlptrain::io {
namespace {

constexpr std::size_t kBlockBytes = 1U << 16U;
constexpr std::size_t kLookAheadBytes = 1U << 24U;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// With or without a byte-order mark: in UTF-16, every other byte of ASCII text is zero.
bool looks_like_utf16(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) return true;
  return text.size() >= 4 && ((text[0] == 0 && text[2] == 0) || (text[1] == 0 && text[3] == 0));
}

}  // namespace

bool is_utf8(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (std::ptrdiff_t i = 0; i < std::ssize(text);) {
    utf8proc_int32_t character = 0;
    const auto length =
        bytes[i] < 0x80 ? 1 : utf8proc_iterate(bytes + i, std::ssize(text) - i, &character);
    if (length < 0) return false;
    i += length;
  }
  return true;
}

TextReader::TextReader(const fs::path& path, bool is_table) : file_(path) {
  fill();
  if (buffer_.starts_with("\x1f\x8b") || buffer_.starts_with("PK\x03\x04")) {
    throw InputError("{}: this is a compressed file; unpack it first", name());
  }
  // The magic, and the first byte of a page's header.
  if (buffer_.starts_with("PAR1\x15"))
    throw InputError("{}: this is a Parquet file, so its name must end in .parquet", name());
  if (looks_like_utf16(buffer_))
    throw InputError("{}:1: the file is UTF-16; save it as UTF-8", name());
  // A stray CR in a file of LF lines is text: taking it for a line would shift aligned files. So CR
  // ends lines only if no LF follows, even after a first line that outruns the block.
  while (buffer_.find('\n') == std::string::npos && buffer_.size() < kLookAheadBytes) {
    std::string more(buffer_.size(), '\0');
    more.resize(file_.read(more));
    if (more.empty()) break;
    buffer_ += more;
  }
  const std::size_t first_lf = buffer_.find('\n');
  const bool cr_comes_first = buffer_.find_first_not_of('\r', buffer_.find('\r')) < first_lf;
  if (first_lf == std::string::npos ? buffer_.find('\r') != std::string::npos
                                    : is_table && cr_comes_first)
    line_ending_ = '\r';
  if (buffer_.starts_with(kByteOrderMark)) position_ = kByteOrderMark.size();
}

bool TextReader::fill() {
  if (position_ < buffer_.size()) return true;
  buffer_.resize(kBlockBytes);
  buffer_.resize(file_.read(buffer_));
  position_ = 0;
  return !buffer_.empty();
}

bool TextReader::read_line(std::string& line) {
  if (!read_unchecked_line(line)) return false;
  if (!is_utf8(line)) throw InputError("{}: not valid UTF-8; save the file as UTF-8", place());
  return true;
}

bool TextReader::read_unchecked_line(std::string& line) {
  line.clear();
  if (!fill()) return false;
  ++line_;
  for (bool ended = false; !ended && fill();) {
    const std::size_t end = buffer_.find(line_ending_, position_);
    ended = end != std::string::npos;
    line.append(buffer_, position_, ended ? end - position_ : std::string::npos);
    position_ = ended ? end + 1 : buffer_.size();
  }
  while (line.ends_with('\r')) line.pop_back();
  // Files joined with `cat` keep their marks.
  if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  return true;
}

bool TextReader::append_block(std::string& text) {
  if (!fill()) return false;
  // Not the whole buffer, which may hold all that was read in search of the first line's end.
  const std::string_view block = std::string_view(buffer_).substr(position_, kBlockBytes);
  for (const char byte : block) {
    if (byte == line_ending_ && text.ends_with('\r')) text.pop_back();
    text += byte == line_ending_ ? '\n' : byte;
  }
  position_ += block.size();
  return true;
}

std::optional<char> TextReader::read_byte() {
  if (!fill()) return std::nullopt;
  if (at_line_start_) ++line_;
  const char byte = buffer_[position_++];
  at_line_start_ = byte == line_ending_;
  return byte;
}

std::string TextReader::place() const {
  return fmt::format("{}:{}", name(), line_);
}

std::string read_text(const fs::path& path) {
  TextReader reader(path);
  std::string text;
  for (std::string line; reader.read_line(line);) text.append(line).push_back('\n');
  return text;
}

}  // namespace nlptrain::io
