#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "nlptrain/core/json.h"

/// Which files a model's folder has.
namespace nlptrain::weights {

enum class ModelParts : std::uint8_t { kConfig, kTokenizer, kAll };

/// The file in which a model exported by nlptrain keeps the settings it is to be used with.
inline constexpr const char* kModelSettingsFile = "nlptrain.json";
inline constexpr const char* kGenerationFile = "generation_config.json";

inline constexpr const char* kChatTemplateFile = "chat_template.jinja";
/// All that an export may write. Those that show the model to be nlptrain's are last.
inline constexpr std::array kExportedFiles{"tokenizer.json",
                                           "tokenizer_config.json",
                                           "vocab.txt",
                                           "vocab.json",
                                           "merges.txt",
                                           "spiece.model",
                                           "sentencepiece.bpe.model",
                                           "source.spm",
                                           "target.spm",
                                           kChatTemplateFile,
                                           "tokenizer.model",
                                           kGenerationFile,
                                           "model.safetensors",
                                           "config.json",
                                           kModelSettingsFile};

inline constexpr const char* kModelCardFile = "README.md";

/// Those in which a model that is apart from its run keeps that run's results and config.
inline constexpr const char* kModelResultsFile = "results.json";
inline constexpr const char* kModelTrainingFile = "training.json";

/// In order of preference. Shards are listed in a file of the same name with `kIndexSuffix`.
inline constexpr std::array kWeightFiles{"model.safetensors", "pytorch_model.bin"};
inline constexpr const char* kIndexSuffix = ".index.json";
inline constexpr std::array kSentencePieceFiles{"spiece.model", "sentencepiece.bpe.model"};
/// Marian's tokenizer has both, and a `vocab.json`.
inline constexpr std::array kMarianFiles{"source.spm", "target.spm"};

/// Names from users and servers become path components, so they must not lead elsewhere.
bool is_plain_name(std::string_view name);

/// The parts of a hub name, `NAME[@REVISION]`. The revision is `main` if there is none.
std::pair<std::string, std::string> name_and_revision(const std::string& model);
/// The reverse, for an adapter's base. As in PEFT, a local folder has no revision.
std::string pinned_name(const std::string& name, const Json& revision);

std::set<std::string> shard_names(const std::filesystem::path& index);

/// Those of a folder's file names that loading these parts of its model may read.
std::vector<std::string> model_files_among(const std::vector<std::string>& names, ModelParts parts);
/// The names that a model's files can be guessed to have; shards are not among them.
std::vector<std::string> usual_model_files();

/// The weights of a model folder, one file or its shards: safetensors, or else PyTorch's own.
std::vector<std::filesystem::path> weight_files(const std::filesystem::path& folder);

}  // namespace nlptrain::weights
