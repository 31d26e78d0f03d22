#include "nlptrain/weights/model_files.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/weights/adapter_folder.h"

namespace nlptrain::weights {

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.front() != '.' && std::ranges::all_of(name, [](char c) {
    return is_ascii_alphanumeric(c) || c == '-' || c == '_' || c == '.';
  });
}

std::pair<std::string, std::string> name_and_revision(const std::string& model) {
  const std::size_t mark = model.find('@');
  // A path or an address may have the mark too.
  if (mark == std::string::npos || model.starts_with('/') || model.find("://") != std::string::npos)
    return {model, "main"};
  return {model.substr(0, mark), model.substr(mark + 1)};
}

std::string pinned_name(const std::string& name, const Json& revision) {
  return revision.is_string() && !fs::exists(name) ? name + "@" + revision.get<std::string>()
                                                   : name;
}

std::set<std::string> shard_names(const fs::path& index) {
  std::set<std::string> names;
  const Json weight_map = read_json_object(index).value("weight_map", Json::object());
  for (const Json& name : weight_map) {
    if (!name.is_string() || !is_plain_name(name.get<std::string>())) {
      throw InputError("{}: {} is not a file name", index.string(), to_line(name));
    }
    names.insert(name.get<std::string>());
  }
  return names;
}

std::vector<std::string> model_files_among(const std::vector<std::string>& names,
                                           ModelParts parts) {
  const auto is_safetensors = [](const std::string& name) {
    return name.starts_with("model") && name.ends_with(".safetensors");
  };
  const bool has_safetensors = std::ranges::any_of(
      names, [&](const std::string& name) { return is_plain_name(name) && is_safetensors(name); });
  const auto is_read = [&](const std::string& name) {
    if (!is_plain_name(name)) return false;
    if (parts == ModelParts::kConfig) return name == "config.json" || name == kAdapterConfigFile;
    if (is_safetensors(name) || name == kAdapterWeightsFile) return parts == ModelParts::kAll;
    if (name.starts_with("pytorch_model")) return parts == ModelParts::kAll && !has_safetensors;
    return name.ends_with(".json") || name.ends_with(".txt") || name.ends_with(".model") ||
           name.ends_with(".spm") || name == kChatTemplateFile || name.starts_with("bpe.") ||
           name.find("codes") != std::string::npos;
  };
  std::vector<std::string> read;
  std::ranges::copy_if(names, std::back_inserter(read), is_read);
  return read;
}

std::vector<std::string> usual_model_files() {
  std::vector<std::string> names{
      "config.json",      "tokenizer.json", "tokenizer_config.json", "vocab.txt",
      "vocab.json",       "merges.txt",     "added_tokens.json",     "special_tokens_map.json",
      kModelSettingsFile, kGenerationFile,  kChatTemplateFile};
  names.insert(names.end(), kSentencePieceFiles.begin(), kSentencePieceFiles.end());
  names.insert(names.end(), kMarianFiles.begin(), kMarianFiles.end());
  names.insert(names.end(), kWeightFiles.begin(), kWeightFiles.end());
  return names;
}

std::vector<std::filesystem::path> weight_files(const std::filesystem::path& folder) {
  for (const std::string weights : kWeightFiles) {
    if (fs::exists(folder / weights)) return {folder / weights};
    const fs::path index = folder / (weights + kIndexSuffix);
    if (!fs::exists(index)) continue;
    std::vector<fs::path> files;
    for (const std::string& shard : shard_names(index)) files.push_back(folder / shard);
    return files;
  }
  throw InputError("{}: no {} in the folder", folder.string(), fmt::join(kWeightFiles, " or "));
}

}  // namespace nlptrain::weights
