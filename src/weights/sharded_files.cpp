#include "nlptrain/weights/sharded_files.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "nlptrain/core/error.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/weights/model_files.h"

namespace nlptrain::weights {
namespace {

constexpr const char* kOneFile = kWeightFiles.front();
constexpr std::string_view kInterimMark = "-interim-";

std::string index_name() {
  return std::string(kOneFile) + kIndexSuffix;
}

std::int64_t bytes_of(const FloatTensor& tensor) {
  return std::accumulate(tensor.shape.begin(), tensor.shape.end(), std::int64_t{sizeof(float)},
                         std::multiplies<>());
}

// Those with names like ours, whether the index lists them or not.
std::set<std::string> shards_in(const fs::path& folder) {
  std::set<std::string> names;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    std::string form = file.filename();
    std::erase_if(form, is_ascii_digit);
    if (replace_all(form, kInterimMark, "") == "model--of-.safetensors")
      names.insert(file.filename());
  }
  return names;
}

// A name for the shard that no earlier attempt has taken.
std::string interim_name(const fs::path& folder, const fs::path& shard) {
  for (int attempt = 1;; ++attempt) {
    std::string name =
        fmt::format("{}{}{}.safetensors", shard.stem().string(), kInterimMark, attempt);
    if (!fs::exists(folder / name)) return name;
  }
}

// The index is replaced twice: first it lists the new shards under interim names, which frees the
// usual names for them.
void replace_shards(const fs::path& staged, const fs::path& folder,
                    const std::set<std::string>& shards) {
  std::map<std::string, std::string> interim;
  for (const std::string& shard : shards) {
    interim[shard] = interim_name(folder, shard);
    io::move_into_place(staged / shard, folder / interim[shard]);
  }
  Json index = read_json_object(staged / index_name());
  for (Json& file : index["weight_map"]) file = interim.at(file);
  const fs::path interim_index = staged / "interim.json";
  write_file(interim_index, to_document(index));
  io::move_into_place(interim_index, folder / index_name());
  fs::remove(folder / kOneFile);
  for (const std::string& shard : shards) {
    io::link_or_copy(folder / interim[shard], staged / shard);
    io::move_into_place(staged / shard, folder / shard);
  }
  io::move_into_place(staged / index_name(), folder / index_name());
}

}  // namespace

void write_model_weights(const fs::path& folder, const std::vector<FloatTensor>& tensors,
                         std::int64_t most_bytes_per_file, const Metadata& metadata) {
  std::vector<std::vector<FloatTensor>> files(1);
  std::int64_t total = 0;
  std::int64_t in_last = 0;
  for (const FloatTensor& tensor : tensors) {
    if (in_last > 0 && in_last + bytes_of(tensor) > most_bytes_per_file) {
      files.emplace_back();
      in_last = 0;
    }
    files.back().push_back(tensor);
    in_last += bytes_of(tensor);
    total += bytes_of(tensor);
  }
  if (files.size() == 1) {
    write_safetensors(folder / kOneFile, tensors, metadata);
    return;
  }
  Json index = {{"metadata", {{"total_size", total}}}};
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string name = fmt::format("model-{:05}-of-{:05}.safetensors", i + 1, files.size());
    write_safetensors(folder / name, files[i], metadata);
    for (const FloatTensor& tensor : files[i]) index["weight_map"][tensor.name] = name;
  }
  write_file(folder / index_name(), to_document(index));
}

fs::path first_safetensors(const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder / kOneFile, ignored) || !fs::exists(folder / index_name(), ignored))
    return folder / kOneFile;
  const std::set<std::string> shards = shard_names(folder / index_name());
  return folder / (shards.empty() ? kOneFile : *shards.begin());
}

void replace_model_weights(const fs::path& staged, const fs::path& folder) {
  const std::set<std::string> shards = shards_in(staged);
  if (shards.empty()) {
    io::move_into_place(staged / kOneFile, folder / kOneFile);
    fs::remove(folder / index_name());
  } else {
    replace_shards(staged, folder, shards);
  }
  for (const std::string& name : shards_in(folder)) {
    if (!shards.contains(name)) fs::remove(folder / name);
  }
}

bool has_interim_weights(const fs::path& folder) {
  return std::ranges::any_of(shards_in(folder), [](const std::string& name) {
    return name.find(kInterimMark) != std::string::npos;
  });
}

void remove_model_weights(const fs::path& folder) {
  fs::remove(folder / index_name());
  for (const std::string& name : shards_in(folder)) fs::remove(folder / name);
  fs::remove(folder / kOneFile);
}

}  // namespace nlptrain::weights
