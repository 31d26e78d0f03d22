#include "nlptrain/core/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include <atomic>
#include "nlptrain/core/error.h"

namespace nlptrain {

namespace {

// It belongs to the process because signals do.
std::array<std::atomic<const char*>, 32> doomed_files;

}  // namespace

DoomedFile::DoomedFile(fs::path path) : path_(std::move(path)) {
  for (std::atomic<const char*>& slot : doomed_files) {
    if (const char* none = nullptr; slot.compare_exchange_strong(none, path_.c_str())) return;
  }
}

DoomedFile::~DoomedFile() {
  for (std::atomic<const char*>& slot : doomed_files) {
    const char* own = path_.c_str();
    slot.compare_exchange_strong(own, nullptr);
  }
}

void remove_doomed_files() {
  for (const std::atomic<const char*>& slot : doomed_files) {
    if (const char* path = slot) ::unlink(path);
  }
}

std::string system_error_text() {
  return std::generic_category().message(errno);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

InputFile::InputFile(const fs::path& path)
    : name_(path == "-" ? "standard input" : path.string()),
      descriptor_(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_.get() < 0) throw InputError("{}: {}", name_, system_error_text());
}

std::size_t InputFile::read(std::span<char> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = ::read(descriptor_.get(), buffer.data() + filled, buffer.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw InputError("{}: {}", name_, system_error_text());
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  return filled;
}

void InputFile::read_at(std::uint64_t offset, std::span<std::byte> buffer) const {
  while (!buffer.empty()) {
    const ssize_t count =
        ::pread(descriptor_.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
    if (count == 0) throw InputError("{}: the file is cut short", name_);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw InputError("{}: {}", name_, system_error_text());
    buffer = buffer.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

void InputFile::for_each_block(const std::function<void(std::string_view)>& consume) {
  std::array<char, 1U << 16U> block;
  while (const std::size_t count = read(block)) consume({block.data(), count});
}

std::uint64_t InputFile::size() const {
  struct stat status{};
  if (::fstat(descriptor_.get(), &status) != 0) {
    throw InputError("{}: {}", name_, system_error_text());
  }
  return static_cast<std::uint64_t>(status.st_size);
}

OutputFile::OutputFile(const fs::path& path, Mode mode)
    : name_(path == "-" ? "standard output" : path.string()) {
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (mode == Mode::kAppend ? O_APPEND : O_TRUNC);
  descriptor_ = Descriptor(path == "-" ? ::dup(STDOUT_FILENO) : ::open(path.c_str(), flags, 0666));
  if (descriptor_.get() < 0) fail();
}

void OutputFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void OutputFile::sync() {
  if (::fsync(descriptor_.get()) != 0 && errno != EINVAL) fail();
}

void OutputFile::close() {
  if (::close(descriptor_.release()) != 0) fail();
}

void OutputFile::fail() const {
  throw Error("{}: cannot write: {}", name_, system_error_text());
}

std::string read_file(const fs::path& path) {
  std::string content;
  InputFile(path).for_each_block([&](std::string_view block) { content += block; });
  return content;
}

void write_file(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.close();
}

}  // namespace nlptrain
