#pragma once

#include <filesystem>
#include <string>

#include <functional>
#include "nlptrain/remote/http.h"
#include "nlptrain/weights/model_files.h"

namespace nlptrain::remote {

/// Where Hugging Face models come from and where they are kept.
struct Hub {
  std::string endpoint = "https://huggingface.co";
  std::filesystem::path cache;  ///< In the layout of `huggingface_hub`, so the two share it.
  std::string token;
  bool offline = false;
  bool refresh = false;  ///< Ask for the newest snapshot even if a whole one is cached.
  http::Patience patience;
  /// Is shown a snapshot that has only its config, and again with its tokenizer, before any weights
  /// are downloaded. It may throw.
  std::function<void(const std::filesystem::path& folder, weights::ModelParts present)> vet;

  /// As the `HF_*` variables say.
  static Hub from_environment();
};

inline constexpr const char* kOfflineCause =
    "download.offline, HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set";

/// The hash by which the hub's reply to a HEAD names a file's content.
std::string hub_etag(const http::Response& response);

/// The folder with the model's files: `name` itself if that path exists, otherwise the cached
/// snapshot of that hub repository, downloaded first if need be. A whole snapshot is used without
/// asking the hub for a newer one, so that a resumed job sees the model it began with.
std::filesystem::path locate_model(const std::string& name, weights::ModelParts parts,
                                   const Hub& hub);

}  // namespace nlptrain::remote
