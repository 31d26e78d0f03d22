#include "nlptrain/io/hdf5_file.h"

#include <hdf5.h>

#include <map>
#include <utility>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/direct_file.h"

namespace nlptrain::io {
namespace {

// A read decodes whole chunks, and training reads a few kilobytes at a time, at random.
constexpr hsize_t kChunkBytes = 16384;

class Handle {
 public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  hid_t operator*() const { return id_; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

// Must come before any other call, since the first one fixes what HDF5 does at exit.
void start_library() {
  // After a failed write, HDF5's own clean-up at exit retries it and can crash.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

hid_t native_type(Element type) {
  switch (type) {
    case Element::kInt32:
      return H5T_NATIVE_INT32;
    case Element::kInt64:
      return H5T_NATIVE_INT64;
    case Element::kFloat32:
      return H5T_NATIVE_FLOAT;
    case Element::kByte:
      break;
  }
  return H5T_NATIVE_UINT8;
}

hsize_t count_of(Element type, std::size_t bytes) {
  return bytes / H5Tget_size(native_type(type));
}

// The innermost entry of HDF5's error stack, cut down to the system's message where it quotes one.
std::string last_cause() {
  std::string cause = "HDF5 failed";
  const auto take_first = [](unsigned position, const H5E_error2_t* entry, void* out) -> herr_t {
    if (position == 0 && entry->desc != nullptr) *static_cast<std::string*>(out) = entry->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &cause);
  const auto parts = split(cause, "error message = '");
  return parts.size() > 1 ? std::string(split(parts[1], "'").front()) : cause;
}

}  // namespace

class Hdf5File::Handles {
 public:
  Handles(const std::filesystem::path& path, Mode mode) : path_(path) {
    start_library();
    const Handle access = own(H5Pcreate(H5P_FILE_ACCESS));
    // Locks fail on Lustre and NFS, and a file that is written once needs none.
    check(H5Pset_file_locking(*access, false, true));
    if (mode == Mode::kRead) {
      file_ = own(H5Fopen(path.c_str(), H5F_ACC_RDONLY, *access));
      return;
    }
    // So that a DirectFile can fill a large dataset from its first byte.
    check(H5Pset_alignment(*access, 4 * DirectFile::kBlockBytes, DirectFile::kBlockBytes));
    check(H5Pset_libver_bounds(*access, H5F_LIBVER_V18, H5F_LIBVER_V110));
    file_ = own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, *timeless(H5P_FILE_CREATE), *access));
  }

  template <class Status>
  Status check(Status status) const {  // NOLINT(*-nodiscard): most calls return only a status.
    if (status < 0) fail(last_cause());
    return status;
  }
  [[noreturn]] void fail(const std::string& cause) const { throw Error("{}: {}", path_, cause); }
  [[nodiscard]] Handle own(hid_t id) const { return Handle(check(id)); }

  [[nodiscard]] Handle timeless(hid_t property_class) const {
    Handle properties = own(H5Pcreate(property_class));
    check(H5Pset_obj_track_times(*properties, false));
    return properties;
  }

  [[nodiscard]] bool is_open(const std::string& name) const { return datasets_.contains(name); }

  hid_t create(const std::string& name, Element type, const Handle& space,
               const Handle& properties) {
    for (auto end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
      const std::string group = name.substr(0, end);
      if (check(H5Lexists(*file_, group.c_str(), H5P_DEFAULT)) > 0) continue;
      const Handle made = own(
          H5Gcreate2(*file_, group.c_str(), H5P_DEFAULT, *timeless(H5P_GROUP_CREATE), H5P_DEFAULT));
    }
    datasets_[name] = own(H5Dcreate2(*file_, name.c_str(), native_type(type), *space, H5P_DEFAULT,
                                     *properties, H5P_DEFAULT));
    return *datasets_[name];
  }

  // Datasets stay open, because their chunk cache goes when they close.
  hid_t dataset(const std::string& name) {
    if (!is_open(name)) datasets_.emplace(name, own(H5Dopen2(*file_, name.c_str(), H5P_DEFAULT)));
    return *datasets_.at(name);
  }

  [[nodiscard]] Handle range_of(hid_t dataset, hsize_t first, hsize_t count) const {
    Handle space = own(H5Dget_space(dataset));
    if (H5Sget_simple_extent_ndims(*space) != 1) fail("expected a one-dimensional dataset");
    check(H5Sselect_hyperslab(*space, H5S_SELECT_SET, &first, nullptr, &count, nullptr));
    return space;
  }

  [[nodiscard]] Handle line_of(hsize_t count) const {
    return own(H5Screate_simple(1, &count, nullptr));
  }

  [[nodiscard]] Handle box_of(const std::vector<std::int64_t>& shape) const {
    const std::vector<hsize_t> extent(shape.begin(), shape.end());
    return own(H5Screate_simple(static_cast<int>(extent.size()), extent.data(), nullptr));
  }

  void close() {
    for (auto& [name, dataset] : datasets_) check(H5Dclose(dataset.release()));
    check(H5Fclose(file_.release()));
  }

 private:
  std::string path_;
  Handle file_;
  std::map<std::string, Handle> datasets_;
};

Hdf5File::Hdf5File(const std::filesystem::path& path, Mode mode)
    : handles_(std::make_unique<Handles>(path, mode)) {}
Hdf5File::Hdf5File(Hdf5File&&) noexcept = default;
Hdf5File& Hdf5File::operator=(Hdf5File&&) noexcept = default;
Hdf5File::~Hdf5File() = default;

std::uint64_t Hdf5File::reserve(const std::string& name, Element type,
                                const std::vector<std::int64_t>& shape) {
  Handles& h = *handles_;
  const Handle properties = h.timeless(H5P_DATASET_CREATE);
  h.check(H5Pset_alloc_time(*properties, H5D_ALLOC_TIME_EARLY));
  h.check(H5Pset_fill_time(*properties, H5D_FILL_TIME_NEVER));
  const haddr_t offset = H5Dget_offset(h.create(name, type, h.box_of(shape), properties));
  if (offset != HADDR_UNDEF) return offset;
  if (element_count(name) > 0) h.fail(last_cause());
  return 0;
}

void Hdf5File::append(const std::string& name, Element type, std::span<const std::byte> data) {
  Handles& h = *handles_;
  if (!h.is_open(name)) {
    const hsize_t empty = 0;
    const hsize_t unlimited = H5S_UNLIMITED;
    const hsize_t chunk = count_of(type, kChunkBytes);
    const Handle properties = h.timeless(H5P_DATASET_CREATE);
    h.check(H5Pset_chunk(*properties, 1, &chunk));
    h.check(H5Pset_fletcher32(*properties));
    h.create(name, type, h.own(H5Screate_simple(1, &empty, &unlimited)), properties);
  }
  if (data.empty()) return;
  const hid_t dataset = h.dataset(name);
  const auto first = static_cast<hsize_t>(element_count(name));
  const hsize_t count = count_of(type, data.size());
  const hsize_t extent = first + count;
  h.check(H5Dset_extent(dataset, &extent));
  h.check(H5Dwrite(dataset, native_type(type), *h.line_of(count),
                   *h.range_of(dataset, first, count), H5P_DEFAULT, data.data()));
}

void Hdf5File::close() {
  handles_->close();
}

std::int64_t Hdf5File::element_count(const std::string& name) const {
  Handles& h = *handles_;
  return h.check(H5Sget_simple_extent_npoints(*h.own(H5Dget_space(h.dataset(name)))));
}

void Hdf5File::read(const std::string& name, Element type, std::span<std::byte> data) const {
  Handles& h = *handles_;
  const hsize_t expected = count_of(type, data.size());
  if (std::cmp_not_equal(element_count(name), expected)) {
    h.fail(fmt::format("{} has {} values, expected {}", name, element_count(name), expected));
  }
  if (data.empty()) return;
  h.check(H5Dread(h.dataset(name), native_type(type), H5S_ALL, H5S_ALL, H5P_DEFAULT, data.data()));
}

void Hdf5File::read_range(const std::string& name, Element type, std::int64_t first,
                          std::span<std::byte> data) const {
  if (data.empty()) return;
  Handles& h = *handles_;
  const hid_t dataset = h.dataset(name);
  const hsize_t count = count_of(type, data.size());
  h.check(H5Dread(dataset, native_type(type), *h.line_of(count), *h.range_of(dataset, first, count),
                  H5P_DEFAULT, data.data()));
}

std::string Hdf5File::read_text(const std::string& name) const {
  std::string text(element_count(name), '\0');
  read(name, Element::kByte, std::as_writable_bytes(std::span(text)));
  return text;
}

std::string hdf5_version() {
  start_library();
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  H5get_libversion(&major, &minor, &release);
  return fmt::format("{}.{}.{}", major, minor, release);
}

}  // namespace nlptrain::io
