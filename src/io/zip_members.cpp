#include "nlptrain/io/zip_members.h"

#include <memory>

#include "libarchive.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/paths.h"

namespace nlptrain::io {
namespace {

constexpr std::size_t kZipBlockBytes = 1U << 18U;

[[noreturn]] void fail(const InputFile& file, archive* zip) {
  throw InputError("{}: the zip file is damaged or cut short ({})", file.name(), cause_in(zip));
}

// PyTorch can be told to compute no checksums. The descriptor after a member then holds zero.
bool lacks_checksum(const InputFile& file, const ByteRange& member) {
  constexpr std::string_view kDescriptorWithZero("PK\x07\x08\0\0\0\0", 8);
  std::string descriptor(kDescriptorWithZero.size(), '\0');
  file.read_at(member.offset + member.bytes, std::as_writable_bytes(std::span(descriptor)));
  return descriptor == kDescriptorWithZero;
}

void verify_checksum(const InputFile& file, archive* zip) {
  const void* block = nullptr;
  std::size_t bytes = 0;
  la_int64_t offset = 0;
  int status = ARCHIVE_OK;
  while (status == ARCHIVE_OK) status = archive_read_data_block(zip, &block, &bytes, &offset);
  if (status != ARCHIVE_EOF) fail(file, zip);
}

// Nothing is unpacked here, but other tools will open the same file, and no honest one has these.
void require_inside(const InputFile& file, std::string_view member) {
  if (!stays_inside(member)) {
    throw InputError("{}: the member {:?} points outside the zip file", file.name(),
                     utf8_prefix(member, 300));
  }
}

// The member whose header was just read.
ByteRange locate(const InputFile& file, archive* zip, archive_entry* entry) {
  if (!std::string_view(archive_format_name(zip)).ends_with("(uncompressed)")) {
    throw InputError(
        "{}: the zip file is compressed, which torch.save never does; load and save it again",
        file.name());
  }
  const ByteRange member{static_cast<std::uint64_t>(archive_filter_bytes(zip, 0)),
                         static_cast<std::uint64_t>(archive_entry_size(entry))};
  if (member.offset > file.size() || member.bytes > file.size() - member.offset)
    throw InputError("{}: damaged: a member runs past the end of the zip file", file.name());
  return member;
}

}  // namespace

std::map<std::string, ByteRange> zip_members(const InputFile& file) {
  const Utf8Locale locale;
  const std::unique_ptr<archive, decltype(&archive_read_free)> owner(archive_read_new(),
                                                                     archive_read_free);
  archive* zip = owner.get();
  if (zip == nullptr) throw std::bad_alloc();
  // Only the directory at the end of the file has the sizes, and the streaming reader ignores it.
  archive_read_support_format_zip_seekable(zip);
  if (archive_read_open_filename(zip, file.name().c_str(), kZipBlockBytes) != ARCHIVE_OK)
    fail(file, zip);

  std::map<std::string, ByteRange> members;
  while (true) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(zip, &entry);
    if (status == ARCHIVE_EOF) return members;
    if (status != ARCHIVE_OK) fail(file, zip);
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr) fail(file, zip);
    require_inside(file, name);
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    const ByteRange& member = members[name] = locate(file, zip, entry);
    if (!lacks_checksum(file, member)) verify_checksum(file, zip);
  }
}

}  // namespace nlptrain::io
