#include "nlptrain/records/text_reader.h"

#include "nlptrain/core/error.h"
#include "nlptrain/io/limits.h"

namespace nlptrain::records {
namespace {

constexpr std::size_t kTextBlockBytes = 1U << 16U;
constexpr std::size_t kLookAheadBytes = 1U << 24U;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

}  // namespace

TextReader::TextReader(const fs::path& path, const std::string& encoding, bool is_table)
    : file_(path, encoding) {
  fill();
  // A stray CR in a file of LF lines is text: taking it for a line would shift aligned files. So CR
  // ends lines only if no LF follows, even after a first line that outruns the block.
  for (std::size_t searched = 0;
       buffer_.find('\n', searched) == std::string::npos && buffer_.size() < kLookAheadBytes;) {
    searched = buffer_.size();
    if (!file_.append_block(buffer_)) break;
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
  buffer_.clear();
  position_ = 0;
  return file_.append_block(buffer_);
}

bool TextReader::read_line(std::string& line) {
  line.clear();
  if (!fill()) return false;
  ++line_;
  for (bool ended = false; !ended && fill();) {
    const std::size_t end = buffer_.find(line_ending_, position_);
    ended = end != std::string::npos;
    const std::size_t length = (ended ? end : buffer_.size()) - position_;
    if (line.size() + length > io::kLongestRecordBytes)
      throw InputError("{}: the line is longer than {} MiB", place(),
                       io::kLongestRecordBytes >> 20U);
    line.append(buffer_, position_, length);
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
  const std::string_view block = std::string_view(buffer_).substr(position_, kTextBlockBytes);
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
  for (std::string line; reader.read_line(line);) {
    text.append(line).push_back('\n');
    if (text.size() > io::kLongestDocumentBytes)
      throw InputError("{}: the file is longer than {} MiB", reader.name(),
                       io::kLongestDocumentBytes >> 20U);
  }
  return text;
}

}  // namespace nlptrain::records
