#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace nlptrain::io {

/// Where Hugging Face models come from and where they are kept.
struct Hub {
  std::string endpoint = "https://huggingface.co";
  std::filesystem::path cache;  ///< In the layout of `huggingface_hub`, so the two share it.
  std::string token;
  bool offline = false;

  /// As the `HF_*` variables say.
  static Hub from_environment();
};

enum class ModelParts : std::uint8_t { kConfig, kTokenizer, kAll };

/// The file in which a model exported by nlptrain keeps the settings it is to be used with.
inline constexpr const char* kModelSettingsFile = "nlptrain.json";

/// The folder with the model's files: `name` itself if that path exists, otherwise the cached
/// snapshot of that hub repository, downloaded first if need be. A whole snapshot is used without
/// asking the hub for a newer one, so that a resumed job sees the model it began with.
std::filesystem::path locate_model(const std::string& name, ModelParts parts, const Hub& hub);

/// The weights of a model folder, one file or its shards: safetensors, or else PyTorch's own.
std::vector<std::filesystem::path> weight_files(const std::filesystem::path& folder);

}  // namespace nlptrain::io
