#include "nlptrain/io/gzip_reader.h"

#include <zlib.h>

#include <algorithm>
#include <new>

#include "nlptrain/core/error.h"
#include "nlptrain/io/limits.h"

namespace nlptrain::io {
namespace {

constexpr std::size_t kGzipBlockBytes = 1U << 16U;
constexpr int kGzipWindowBits = MAX_WBITS + 16;

}  // namespace

GzipReader::GzipReader(const fs::path& path) : file_(path) {
  if (!refill() || !input_.starts_with("\x1f\x8b")) return;
  stream_ = std::shared_ptr<z_stream>(new z_stream{}, [](z_stream* stream) {
    inflateEnd(stream);
    delete stream;
  });
  if (inflateInit2(stream_.get(), kGzipWindowBits) != Z_OK) throw std::bad_alloc();
}

bool GzipReader::refill() {
  if (position_ < input_.size()) return true;
  input_.resize(kGzipBlockBytes);
  input_.resize(file_.read(input_));
  position_ = 0;
  packed_bytes_ += input_.size();
  return !input_.empty();
}

std::size_t GzipReader::read(std::span<char> buffer) {
  if (!stream_) {
    const std::size_t held = input_.copy(buffer.data(), buffer.size(), position_);
    position_ += held;
    return held + file_.read(buffer.subspan(held));
  }
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    if (!refill() && is_between_members_) break;
    filled +=
        inflate_into(buffer.subspan(filled, std::min(buffer.size() - filled, kGzipBlockBytes)));
  }
  return filled;
}

std::size_t GzipReader::inflate_into(std::span<char> buffer) {
  if (is_between_members_) {
    // Files joined with `cat` are one file, and tape archives pad theirs with zeros.
    position_ = std::min(input_.find_first_not_of('\0', position_), input_.size());
    if (position_ == input_.size()) return 0;
    inflateReset(stream_.get());
  }
  stream_->next_in = reinterpret_cast<Bytef*>(input_.data() + position_);
  stream_->avail_in = static_cast<uInt>(input_.size() - position_);
  stream_->next_out = reinterpret_cast<Bytef*>(buffer.data());
  stream_->avail_out = static_cast<uInt>(buffer.size());
  const int status = inflate(stream_.get(), Z_NO_FLUSH);
  if (status == Z_BUF_ERROR) throw InputError("{}: the gzip file is cut short", name());
  if (status != Z_OK && status != Z_STREAM_END) {
    throw InputError("{}: the gzip file is damaged ({})", name(),
                     stream_->msg == nullptr ? zError(status) : stream_->msg);
  }
  is_between_members_ = status == Z_STREAM_END;
  position_ = input_.size() - stream_->avail_in;
  const std::size_t count = buffer.size() - stream_->avail_out;
  unpacked_bytes_ += count;
  require_plausible_expansion(name(), packed_bytes_, unpacked_bytes_);
  return count;
}

}  // namespace nlptrain::io
