#include "nlptrain/weights/safetensors.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "nlptrain/core/error.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/parallel.h"

namespace nlptrain::weights {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;
constexpr std::uint64_t kLengthBytes = sizeof(std::uint64_t);

// Whether the entry's bytes are exactly its shape's. Types that we never load are taken on trust.
bool has_consistent_size(const TensorEntry& entry) {
  static const std::map<std::string, std::uint64_t> kElementBytes{
      {"F64", 8}, {"F32", 4}, {"F16", 2}, {"BF16", 2}};
  const auto element = kElementBytes.find(entry.dtype);
  if (element == kElementBytes.end()) return true;
  std::uint64_t bytes = element->second;
  for (const std::int64_t extent : entry.shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) return false;
  }
  return bytes == entry.bytes;
}

}  // namespace

SafetensorsReader::SafetensorsReader(const fs::path& path) : TensorFile(path) {
  const std::uint64_t file_bytes = file_.size();
  std::uint64_t header_bytes = 0;
  file_.read_at(0, std::as_writable_bytes(std::span(&header_bytes, 1)));
  if (header_bytes > std::min(kMaxHeaderBytes, file_bytes - kLengthBytes)) {
    throw InputError("{}: not a safetensors file, or cut short (or a Git LFS pointer?)", name());
  }
  std::string text(header_bytes, '\0');
  file_.read_at(kLengthBytes, std::as_writable_bytes(std::span(text)));
  const Json header = parse_json(text, name());
  const std::uint64_t data_start = kLengthBytes + header_bytes;

  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
  for (const auto& [key, value] : header.items()) {
    try {
      if (key == "__metadata__") {
        metadata_ = value.get<Metadata>();
        continue;
      }
      // The library would cast a float, whatever its size.
      for (const char* list : {"data_offsets", "shape"}) {
        if (!std::ranges::all_of(value.at(list), &Json::is_number_integer))
          throw InputError("{}: the header's entry for {} is malformed", name(), key);
      }
      const auto [begin, end] =
          ranges.emplace_back(value.at("data_offsets").at(0), value.at("data_offsets").at(1));
      tensors_[key] = {value.at("dtype"), value.at("shape"), end - begin};
      offsets_[key] = data_start + begin;
      if (end < begin || !has_consistent_size(tensors_[key])) {
        throw InputError("{}: the size of tensor {} does not match its shape", name(), key);
      }
    } catch (const Json::exception&) {
      throw InputError("{}: the header's entry for {} is malformed", name(), key);
    }
  }

  std::ranges::sort(ranges);
  std::uint64_t covered = 0;
  for (const auto& [begin, end] : ranges) {
    if (begin != covered) throw InputError("{}: its tensors overlap or leave gaps", name());
    covered = end;
  }
  if (covered != file_bytes - data_start) {
    throw InputError("{}: damaged: the header describes {} bytes of tensors and the file has {}",
                     name(), covered, file_bytes - data_start);
  }
}

void SafetensorsReader::read(const std::string& tensor, void* data) const {
  constexpr std::int64_t kBlockBytes = 1 << 20;
  const std::uint64_t offset = offsets_.at(tensor);
  const std::span bytes(static_cast<std::byte*>(data), tensors_.at(tensor).bytes);
  parallel_blocks(std::ssize(bytes), kBlockBytes, [&](std::int64_t begin, std::int64_t end) {
    file_.read_at(offset + begin, bytes.subspan(begin, end - begin));
  });
}

void write_safetensors(const fs::path& path, const std::vector<FloatTensor>& tensors,
                       const Metadata& metadata) {
  Json header = {{"__metadata__", metadata}};
  std::uint64_t offset = 0;
  for (const FloatTensor& tensor : tensors) {
    const std::uint64_t end =
        offset + std::accumulate(tensor.shape.begin(), tensor.shape.end(),
                                 std::uint64_t{sizeof(float)}, std::multiplies<>());
    header[tensor.name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = to_line(header);
  text.append((kLengthBytes - text.size() % kLengthBytes) % kLengthBytes, ' ');
  const std::uint64_t header_bytes = text.size();

  OutputFile file(path);
  file.write(std::as_bytes(std::span(&header_bytes, 1)));
  file.write(text);
  for (const FloatTensor& tensor : tensors)
    file.write(std::as_bytes(tensor.load ? tensor.load() : tensor.values));
  file.close();
}

std::unique_ptr<TensorFile> open_tensor_file(const std::filesystem::path& path) {
  if (path.extension() == ".bin") return open_pytorch_file(path);
  return std::make_unique<SafetensorsReader>(path);
}

}  // namespace nlptrain::weights
