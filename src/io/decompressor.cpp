#include "nlptrain/io/decompressor.h"

#include <archive.h>
#include <zlib.h>

#include <algorithm>
#include <exception>
#include <new>
#include <utility>

#include "libarchive.h"
#include "nlptrain/core/error.h"
#include "nlptrain/io/limits.h"
#include "nlptrain/io/read_progress.h"

namespace nlptrain::io {
namespace {

constexpr std::size_t kPackedBlockBytes = 1U << 16U;

}  // namespace

// zlib reads gzip, whose checksum libarchive would not check. All else goes through libarchive.
class Decompressor::Stream {
 public:
  explicit Stream(const fs::path& path) : file_(path) {
    if (!refill()) return;
    if (input_.starts_with("\x1f\x8b")) {
      gzip_ = std::shared_ptr<z_stream>(new z_stream{}, [](z_stream* stream) {
        inflateEnd(stream);
        delete stream;
      });
      if (inflateInit2(gzip_.get(), MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
      return;
    }
    other_ = std::shared_ptr<archive>(archive_read_new(), archive_read_free);
    for (const auto support : {archive_read_support_filter_zstd, archive_read_support_filter_xz,
                               archive_read_support_filter_bzip2, archive_read_support_format_raw,
                               archive_read_support_format_empty})
      support(other_.get());
    check(archive_read_open(other_.get(), this, nullptr, &Stream::supply, nullptr));
    archive_entry* entry = nullptr;
    if (check(archive_read_next_header(other_.get(), &entry)) == ARCHIVE_EOF) other_.reset();
  }

  [[nodiscard]] const std::string& name() const { return file_.name(); }

  std::size_t read(std::span<char> buffer) {
    std::size_t filled = 0;
    while (filled < buffer.size() && (gzip_ || other_)) {
      const std::span<char> room =
          buffer.subspan(filled, std::min(buffer.size() - filled, kPackedBlockBytes));
      const std::size_t count = gzip_ ? inflate_into(room) : unpack_into(room);
      filled += count;
      require_plausible_expansion(name(), packed_bytes_, unpacked_bytes_ += count);
    }
    return filled;
  }

 private:
  bool refill() {
    if (position_ < input_.size()) return true;
    input_.resize(kPackedBlockBytes);
    input_.resize(file_.read(input_));
    position_ = 0;
    ReadProgress::note(name(), packed_bytes_ += input_.size());
    return !input_.empty();
  }

  // No exception may pass through libarchive.
  static la_ssize_t supply(archive* /*handle*/, void* own, const void** block) {
    Stream& self = *static_cast<Stream*>(own);
    try {
      self.refill();
    } catch (const std::exception&) {
      self.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
    *block = self.input_.data();
    return static_cast<la_ssize_t>(self.position_ = self.input_.size());
  }

  la_ssize_t check(la_ssize_t status) {  // NOLINT(*-nodiscard): some calls give only a status.
    if (failure_) std::rethrow_exception(failure_);
    if (status >= 0) return status;
    throw InputError("{}: the compressed file is damaged or cut short ({})", name(),
                     cause_in(other_.get()));
  }

  std::size_t unpack_into(std::span<char> buffer) {
    const la_ssize_t count = check(archive_read_data(other_.get(), buffer.data(), buffer.size()));
    if (count > 0) return count;
    // libarchive takes a damaged start of a further stream for the end.
    if (std::cmp_less(archive_filter_bytes(other_.get(), -1), packed_bytes_) || refill())
      throw InputError("{}: the compressed file is damaged (it goes on after its end)", name());
    other_.reset();
    return 0;
  }

  std::size_t inflate_into(std::span<char> buffer) {
    if (!refill() && is_between_members_) {
      gzip_.reset();
      return 0;
    }
    if (is_between_members_) {
      // Files joined with `cat` are one file, and tape archives pad theirs with zeros.
      position_ = std::min(input_.find_first_not_of('\0', position_), input_.size());
      if (position_ == input_.size()) return 0;
      inflateReset(gzip_.get());
    }
    gzip_->next_in = reinterpret_cast<Bytef*>(input_.data() + position_);
    gzip_->avail_in = static_cast<uInt>(input_.size() - position_);
    gzip_->next_out = reinterpret_cast<Bytef*>(buffer.data());
    gzip_->avail_out = static_cast<uInt>(buffer.size());
    const int status = inflate(gzip_.get(), Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) throw InputError("{}: the gzip file is cut short", name());
    if (status != Z_OK && status != Z_STREAM_END) {
      throw InputError("{}: the gzip file is damaged ({})", name(),
                       gzip_->msg == nullptr ? zError(status) : gzip_->msg);
    }
    is_between_members_ = status == Z_STREAM_END;
    position_ = input_.size() - gzip_->avail_in;
    return buffer.size() - gzip_->avail_out;
  }

  InputFile file_;
  std::string input_;
  std::size_t position_ = 0;
  std::exception_ptr failure_;
  // At most one, and none once all is read.
  std::shared_ptr<z_stream> gzip_;
  std::shared_ptr<archive> other_;
  bool is_between_members_ = false;
  std::uint64_t packed_bytes_ = 0;
  std::uint64_t unpacked_bytes_ = 0;
};

Decompressor::Decompressor(const fs::path& path) : stream_(std::make_unique<Stream>(path)) {}
Decompressor::Decompressor(Decompressor&&) noexcept = default;
Decompressor& Decompressor::operator=(Decompressor&&) noexcept = default;
Decompressor::~Decompressor() = default;

std::size_t Decompressor::read(std::span<char> buffer) {
  return stream_->read(buffer);
}

const std::string& Decompressor::name() const {
  return stream_->name();
}

}  // namespace nlptrain::io
