#include "strided_view.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "file_window.h"

namespace nlptrain::weights {
namespace {

// Steps are in bytes.
struct Axis {
  std::uint64_t extent = 0;
  std::uint64_t file_step = 0;
  std::uint64_t data_step = 0;
};

void gather(FileWindow& window, std::span<const Axis> axes, std::uint64_t element_bytes,
            std::uint64_t offset, std::byte* data) {
  const Axis& axis = axes.front();
  for (std::uint64_t i = 0; i < axis.extent; ++i) {
    const std::uint64_t source = offset + i * axis.file_step;
    std::byte* target = data + i * axis.data_step;
    if (axes.size() > 1) {
      gather(window, axes.subspan(1), element_bytes, source, target);
    } else {
      std::memcpy(target, window.at(source, element_bytes).data(), element_bytes);
    }
  }
}

}  // namespace

std::optional<std::int64_t> elements_reached(const StridedView& view) {
  if (std::ranges::count(view.shape, 0) > 0) return 0;
  std::int64_t end = 0;
  if (__builtin_add_overflow(view.offset, 1, &end)) return std::nullopt;
  for (std::size_t i = 0; i < view.shape.size(); ++i) {
    std::int64_t span = 0;
    if (__builtin_mul_overflow(view.shape[i] - 1, view.strides[i], &span) ||
        __builtin_add_overflow(end, span, &end))
      return std::nullopt;
  }
  return end;
}

void read_view(const InputFile& file, std::uint64_t storage_offset, std::uint64_t element_bytes,
               const StridedView& view, std::byte* data) {
  std::vector<Axis> axes;
  std::uint64_t bytes = element_bytes;
  for (std::size_t i = view.shape.size(); i-- > 0;) {
    const auto extent = static_cast<std::uint64_t>(view.shape[i]);
    if (extent > 1) axes.push_back({extent, view.strides[i] * element_bytes, bytes});
    bytes *= extent;
  }
  if (bytes == 0) return;
  const std::uint64_t first = storage_offset + view.offset * element_bytes;
  if (std::ranges::all_of(axes,
                          [](const Axis& axis) { return axis.file_step == axis.data_step; })) {
    file.read_at(first, {data, bytes});
    return;
  }
  // Walking in the file's order reads each block once, with no copy of the storage in memory.
  std::ranges::sort(axes, std::greater(), &Axis::file_step);
  FileWindow window(file, file.size());
  gather(window, axes, element_bytes, first, data);
}

}  // namespace nlptrain::weights
