#include "nlptrain/io/archive.h"

#include <algorithm>
#include <array>
#include <exception>
#include <memory>
#include <optional>

#include "libarchive.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/decompressor.h"
#include "nlptrain/io/limits.h"
#include "nlptrain/io/paths.h"

namespace nlptrain::io {
namespace {

constexpr std::size_t kArchiveBlockBytes = 1U << 18U;

class Unpacker {
 public:
  Unpacker(const fs::path& file, fs::path folder, std::string name)
      : folder_(std::move(folder)), name_(std::move(name)), packed_bytes_(InputFile(file).size()) {
    std::string magic(2, '\0');
    InputFile(file).read(magic);
    if (magic == "PK") {
      // By the directory at its end, so that a file that was cut short is refused.
      archive_read_support_format_zip_seekable(handle_.get());
      check(archive_read_open_filename(handle_.get(), file.c_str(), kArchiveBlockBytes));
    } else {
      tar_.emplace(file);
      archive_read_support_format_tar(handle_.get());
      check(archive_read_open(handle_.get(), this, nullptr, &Unpacker::read_tar, nullptr));
    }
  }

  void run() {
    archive_entry* entry = nullptr;
    for (int status = 0;
         (status = archive_read_next_header(handle_.get(), &entry)) != ARCHIVE_EOF;) {
      check(status == ARCHIVE_WARN ? ARCHIVE_OK : status);
      unpack(entry);
    }
    const void* ignored = nullptr;
    while (tar_ && !tar_failure_ && read_tar(nullptr, this, &ignored) > 0) {
    }
    check(ARCHIVE_OK);
  }

 private:
  static la_ssize_t read_tar(archive* /*handle*/, void* self, const void** block) {
    auto& unpacker = *static_cast<Unpacker*>(self);
    if (!unpacker.tar_) return ARCHIVE_FATAL;
    try {
      *block = unpacker.packed_.data();
      return static_cast<la_ssize_t>(unpacker.tar_->read(unpacker.packed_));
    } catch (const std::exception& error) {
      unpacker.tar_failure_ = error.what();
      return ARCHIVE_FATAL;
    }
  }

  void check(la_ssize_t status) const {
    if (tar_ && tar_failure_)
      throw InputError("{}", replace_all(*tar_failure_, tar_->name(), name_));
    if (status >= ARCHIVE_OK) return;
    throw InputError("{}: not a whole zip or tar file ({})", name_, cause_in(handle_.get()));
  }

  [[noreturn]] void refuse(const char* member, const std::string& fault) const {
    throw InputError("{}: the member {:?} {}", name_, utf8_prefix(member, 300), fault);
  }

  fs::path place_of(const char* member) const {
    if (member == nullptr) throw InputError("{}: a member's name cannot be read", name_);
    if (!stays_inside(member)) refuse(member, "points outside the archive");
    return folder_ / replace_all(member, "\\", "/");
  }

  // Only folders and plain files are made, so no later member can be led elsewhere.
  void unpack(archive_entry* entry) {
    const char* member = archive_entry_pathname(entry);
    const fs::path path = place_of(member);
    const char* twin = archive_entry_hardlink(entry);
    if (archive_entry_filetype(entry) == AE_IFDIR || !path.has_filename()) return;
    if (twin == nullptr && archive_entry_filetype(entry) != AE_IFREG)
      refuse(member, "is a symbolic link or a device; pack the files themselves (tar -h)");
    if (archive_entry_is_encrypted(entry) != 0) refuse(member, "is encrypted");
    // What macOS adds to each file would be taken for data.
    if (path.filename().native().starts_with("._")) return;

    std::error_code error;
    fs::create_directories(path.parent_path(), error);
    if (error || fs::is_directory(path)) refuse(member, "clashes with another member");
    if (twin != nullptr && !fs::is_regular_file(place_of(twin)))
      refuse(member, "is a link to a file that the archive lacks");
    if (twin != nullptr && place_of(twin) == path) return;
    fs::remove(path);
    if (twin != nullptr) {
      count_unpacked(fs::file_size(place_of(twin)));
      link_or_copy(place_of(twin), path);
    } else {
      write_content(path);
    }
  }

  void count_unpacked(std::uint64_t bytes) {
    bytes_written_ += bytes;
    require_plausible_expansion(name_, packed_bytes_, bytes_written_);
  }

  void write_content(const fs::path& path) {
    OutputFile file(path);
    while (const la_ssize_t count =
               archive_read_data(handle_.get(), block_.data(), block_.size())) {
      check(count);
      count_unpacked(static_cast<std::uint64_t>(count));
      file.write(std::string_view(block_).substr(0, static_cast<std::size_t>(count)));
    }
    file.close();
  }

  Utf8Locale locale_;
  fs::path folder_;
  std::string name_;
  std::uint64_t packed_bytes_;
  std::uint64_t bytes_written_ = 0;
  std::optional<Decompressor> tar_;
  std::optional<std::string> tar_failure_;
  std::string packed_ = std::string(kArchiveBlockBytes, '\0');
  std::string block_ = std::string(kArchiveBlockBytes, '\0');
  std::unique_ptr<archive, int (*)(archive*)> handle_{archive_read_new(), archive_read_free};
};

}  // namespace

bool is_archive_name(std::string_view name) {
  const std::string lowered = ascii_lowercase(name);
  return std::ranges::any_of(
      std::array{".zip", ".tar", ".tar.gz", ".tgz", ".tar.zst", ".tar.xz", ".tar.bz2"},
      [&](const char* ending) { return lowered.ends_with(ending); });
}

void unpack_archive(const std::filesystem::path& file, const std::filesystem::path& folder,
                    const std::string& name) {
  Unpacker(file, folder, name).run();
}

void write_zip(const std::filesystem::path& zip,
               const std::map<std::string, std::filesystem::path>& members) {
  const Utf8Locale locale;
  Staged staged(zip);
  const std::unique_ptr<archive, int (*)(archive*)> handle(archive_write_new(), archive_write_free);
  const auto check = [&](la_ssize_t status) {
    if (status < ARCHIVE_OK)
      throw Error("{}: cannot write: {}", zip.string(), cause_in(handle.get()));
  };
  check(archive_write_set_format_zip(handle.get()));
  check(archive_write_open_filename(handle.get(), staged.path().c_str()));
  for (const auto& [name, path] : members) {
    InputFile file(path);
    // Weights hardly shrink, and would take minutes to.
    const bool is_weights = name.ends_with(".safetensors") || name.ends_with(".bin");
    check((is_weights ? archive_write_zip_set_compression_store
                      : archive_write_zip_set_compression_deflate)(handle.get()));
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644U);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(file.size()));
    check(archive_write_header(handle.get(), entry.get()));
    file.for_each_block([&](std::string_view block) {
      check(archive_write_data(handle.get(), block.data(), block.size()));
    });
    check(archive_write_finish_entry(handle.get()));
  }
  check(archive_write_close(handle.get()));
  staged.publish();
}

}  // namespace nlptrain::io
