#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "nlptrain/io/http.h"

namespace nlptrain::io {

/// Where Hugging Face models come from and where they are kept.
struct Hub {
  std::string endpoint = "https://huggingface.co";
  std::filesystem::path cache;  ///< In the layout of `huggingface_hub`, so the two share it.
  std::string token;
  bool offline = false;
  bool refresh = false;  ///< Ask for the newest snapshot even if a whole one is cached.
  http::Patience patience;

  /// As the `HF_*` variables say.
  static Hub from_environment();
};

inline constexpr const char* kOfflineCause =
    "download.offline, HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set";

/// The hash by which the hub's reply to a HEAD names a file's content.
std::string hub_etag(const http::Response& response);

enum class ModelParts : std::uint8_t { kConfig, kTokenizer, kAll };

/// The file in which a model exported by nlptrain keeps the settings it is to be used with.
inline constexpr const char* kModelSettingsFile = "nlptrain.json";
/// Those in which a model that is apart from its run keeps that run's results and config.
inline constexpr const char* kModelResultsFile = "results.json";
inline constexpr const char* kModelTrainingFile = "training.json";

/// The folder with the model's files: `name` itself if that path exists, otherwise the cached
/// snapshot of that hub repository, downloaded first if need be. A whole snapshot is used without
/// asking the hub for a newer one, so that a resumed job sees the model it began with.
std::filesystem::path locate_model(const std::string& name, ModelParts parts, const Hub& hub);

/// Those of a folder's file names that loading these parts of its model may read.
std::vector<std::string> model_files_among(const std::vector<std::string>& names, ModelParts parts);
/// The names that a model's files can be guessed to have; shards are not among them.
std::vector<std::string> usual_model_files();

/// The weights of a model folder, one file or its shards: safetensors, or else PyTorch's own.
std::vector<std::filesystem::path> weight_files(const std::filesystem::path& folder);

}  // namespace nlptrain::io
