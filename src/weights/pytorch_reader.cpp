#include <algorithm>
#include <bit>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/zip_members.h"
#include "nlptrain/weights/tensor_file.h"
#include "pytorch_objects.h"

namespace nlptrain::weights {
namespace {

static_assert(std::endian::native == std::endian::little, "storages are read as they lie");

constexpr std::string_view kZipStart = "PK\x03\x04";
constexpr std::string_view kPickleStart = "\x80";
constexpr std::string_view kOlderFormatMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr std::int64_t kOlderFormatVersion = 1001;

bool holds_at(const InputFile& file, std::uint64_t offset, std::string_view expected) {
  std::string found(expected.size(), '\0');
  file.read_at(offset, std::as_writable_bytes(std::span(found)));
  return found == expected;
}

class PytorchReader final : public TensorFile {
 public:
  explicit PytorchReader(const fs::path& path) : TensorFile(path) {
    if (holds_at(file_, 0, kZipStart)) {
      open_zip_format();
    } else if (holds_at(file_, 0, kPickleStart)) {
      open_older_format();
    } else {
      throw InputError("{}: not a file from torch.save (a Git LFS pointer?)", name());
    }
    for (const auto& [key, storage] : objects_.storages) {
      if (!storage_offsets_.contains(key)) fail_on_storage(key, "is missing");
    }
    for (const auto& [key, tensor] : objects_.tensors) tensors_[key] = entry_of(key, tensor);
  }

  void read(const std::string& tensor, void* data) const override {
    const auto& [key, view] = objects_.tensors.at(tensor);
    read_view(file_, storage_offsets_.at(key), objects_.storages.at(key).element_bytes, view,
              static_cast<std::byte*>(data));
  }

 private:
  // One folder, of any name, holds data.pkl and a member data/KEY for each storage.
  void open_zip_format() {
    std::map<std::string, io::ByteRange> members;
    for (const auto& [path, range] : io::zip_members(file_))
      members[path.substr(path.find('/') + 1)] = range;

    const auto pickle = members.find("data.pkl");
    if (pickle == members.end())
      throw InputError("{}: not a file from torch.save: it has no data.pkl", name());
    const auto byte_order = members.find("byteorder");
    if (byte_order != members.end() && !holds_at(file_, byte_order->second.offset, "little"))
      throw InputError("{}: big-endian files are not supported", name());
    read_objects(pickle->second.offset, pickle->second.offset + pickle->second.bytes);

    for (const auto& [key, storage] : objects_.storages) {
      const auto member = members.find("data/" + key);
      if (member == members.end()) continue;
      const auto [offset, bytes] = member->second;
      if (place_storage(key, offset, bytes) != bytes) fail_on_storage(key, "has the wrong size");
    }
  }

  // Five pickles: a magic number, a version, facts about the writer's machine, the objects, and the
  // keys of the storages. Each storage follows in that order, little-endian, after its length.
  void open_older_format() {
    const std::uint64_t limit = file_.size();
    const Pickle magic(file_, 0, limit, {});
    if (magic.root().text != kOlderFormatMagic)
      throw InputError("{}: a pickle, but not one from torch.save", name());
    const Pickle version(file_, magic.end(), limit, {});
    if (version.root().integer != kOlderFormatVersion)
      throw InputError("{}: damaged: the format's version is unknown", name());
    const Pickle machine(file_, version.end(), limit, {});
    const Pickle keys(file_, read_objects(machine.end(), limit), limit, {});

    std::uint64_t offset = keys.end();
    for (const PickleValue* item : keys.root().items) {
      const std::string& key = item->text;
      if (!objects_.storages.contains(key)) fail_on_storage(key, "belongs to no tensor");
      std::int64_t elements = 0;
      file_.read_at(offset, std::as_writable_bytes(std::span(&elements, 1)));
      if (elements != objects_.storages.at(key).elements)
        fail_on_storage(key, "has the wrong size");
      offset += sizeof(elements);
      offset += place_storage(key, offset, limit - offset);
    }
    if (offset != limit) throw InputError("{}: damaged: bytes follow the last storage", name());
  }

  // Returns the offset of the byte after the pickle.
  std::uint64_t read_objects(std::uint64_t begin, std::uint64_t limit) {
    const Pickle pickle(file_, begin, limit, pytorch_globals());
    objects_ = blaming(name(), [&] { return pytorch_objects(pickle); });
    return pickle.end();
  }

  // Returns the storage's size in bytes, which must fit in `room`.
  std::uint64_t place_storage(const std::string& key, std::uint64_t offset, std::uint64_t room) {
    const PytorchStorage& storage = objects_.storages.at(key);
    std::uint64_t bytes = 0;
    if (__builtin_mul_overflow(storage.elements, storage.element_bytes, &bytes) || bytes > room)
      fail_on_storage(key, "is cut short");
    storage_offsets_[key] = offset;
    return bytes;
  }

  [[nodiscard]] TensorEntry entry_of(const std::string& key, const PytorchTensor& tensor) const {
    const PytorchStorage& storage = objects_.storages.at(tensor.storage_key);
    const std::vector<std::int64_t>& shape = tensor.view.shape;
    if (std::ranges::count(shape, 0) > 0) return {storage.dtype, shape, 0};
    // With a stride of zero, one stored element can pass for any number, and callers allocate
    // those.
    std::uint64_t bytes = storage.element_bytes;
    for (const std::int64_t extent : shape) {
      if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > file_.size())
        throw InputError("{}: the tensor {:?} is larger than the file", name(),
                         utf8_prefix(key, 200));
    }
    return {storage.dtype, shape, bytes};
  }

  [[noreturn]] void fail_on_storage(const std::string& key, std::string_view fault) const {
    throw InputError("{}: damaged: the storage {:?} {}", name(), utf8_prefix(key, 200), fault);
  }

  PytorchObjects objects_;
  std::map<std::string, std::uint64_t> storage_offsets_;  // From the start of the file.
};

}  // namespace

std::unique_ptr<TensorFile> open_pytorch_file(const fs::path& path) {
  return std::make_unique<PytorchReader>(path);
}

}  // namespace nlptrain::weights
