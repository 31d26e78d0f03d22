#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace nlptrain {

namespace fs = std::filesystem;

/// The system's words for the current `errno`.
std::string system_error_text();

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// A file opened for reading; `-` is standard input. Failures are InputErrors that name it.
class InputFile {
 public:
  explicit InputFile(const fs::path& path);

  /// Fills `buffer`, or as much of it as the file has left, and returns how many bytes that was.
  std::size_t read(std::span<char> buffer);
  void read_at(std::uint64_t offset, std::span<std::byte> buffer) const;
  void for_each_block(const std::function<void(std::string_view)>& consume);
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
  Descriptor descriptor_;
};

/// A file opened for writing, unbuffered; `-` is standard output. Failures name it.
class OutputFile {
 public:
  enum class Mode : std::uint8_t { kReplace, kAppend };

  explicit OutputFile(const fs::path& path, Mode mode = Mode::kReplace);

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// Waits until what was written is on the disk.
  void sync();
  /// Closes the file and reports the write errors that network file systems hold back until then.
  void close();

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  Descriptor descriptor_;
};

/// While one lives, `remove_doomed_files` removes the file. Only the first few are kept track of.
class DoomedFile {
 public:
  explicit DoomedFile(fs::path path);
  DoomedFile(const DoomedFile&) = delete;
  DoomedFile& operator=(const DoomedFile&) = delete;
  ~DoomedFile();

 private:
  fs::path path_;
};

/// For the handler of a signal that ends the process.
void remove_doomed_files();

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view content);

}  // namespace nlptrain
