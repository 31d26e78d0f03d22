#include "nlptrain/io/direct_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "nlptrain/core/error.h"

namespace nlptrain::io {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 23U;

}  // namespace

DirectFile::DirectFile(const fs::path& path)
    : name_(path), cached_(::open(path.c_str(), O_WRONLY | O_CLOEXEC)), aligned_(kPieceBytes) {
  if (cached_.get() < 0) fail();
  direct_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_DIRECT));
}

void DirectFile::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  const std::size_t head =
      std::min(bytes.size(), (kBlockBytes - offset % kBlockBytes) % kBlockBytes);
  const std::size_t blocks = (bytes.size() - head) / kBlockBytes * kBlockBytes;
  const std::size_t done = head + write_directly(offset + head, bytes.subspan(head, blocks));
  write_cached(offset, bytes.first(head));
  write_cached(offset + done, bytes.subspan(done));
}

std::size_t DirectFile::write_directly(std::uint64_t offset, std::span<const std::byte> bytes) {
  std::size_t done = 0;
  while (done < bytes.size() && direct_.get() >= 0) {
    const std::size_t size = std::min(kPieceBytes, bytes.size() - done);
    const std::byte* piece = &bytes[done];
    if (reinterpret_cast<std::uintptr_t>(piece) % kPageBytes != 0) {
      std::copy_n(piece, size, aligned_.data());
      piece = aligned_.data();
    }
    const ssize_t count = ::pwrite(direct_.get(), piece, size, static_cast<off_t>(offset + done));
    if (count > 0) {
      done += static_cast<std::size_t>(count);
    } else if (count == 0 || errno == EINVAL) {
      direct_ = Descriptor();
    } else if (errno != EINTR) {
      fail();
    }
  }
  return done;
}

void DirectFile::write_cached(std::uint64_t offset, std::span<const std::byte> bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pwrite(cached_.get(), &bytes[done], bytes.size() - done,
                                   static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

void DirectFile::close() {
  for (Descriptor* descriptor : {&direct_, &cached_}) {
    if (descriptor->get() >= 0 && ::close(descriptor->release()) != 0) fail();
  }
}

void DirectFile::fail() const {
  throw Error("{}: cannot write: {}", name_, system_error_text());
}

}  // namespace nlptrain::io
