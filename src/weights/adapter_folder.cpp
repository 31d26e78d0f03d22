#include "nlptrain/weights/adapter_folder.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "nlptrain/core/error.h"
#include "nlptrain/core/json.h"
#include "nlptrain/weights/model_files.h"

namespace nlptrain::weights {
namespace {

struct LinkFolders {
  LinkFolders() = default;
  LinkFolders(const LinkFolders&) = delete;
  LinkFolders& operator=(const LinkFolders&) = delete;
  ~LinkFolders() {
    std::error_code ignored;
    for (const auto& [sources, folder] : made) fs::remove_all(folder, ignored);
  }

  std::map<std::pair<fs::path, fs::path>, fs::path> made;
};

Json adapted_config(const fs::path& base, const fs::path& adapter) {
  Json config = read_json_object(base / "config.json");
  if (fs::exists(adapter / kAdaptedConfigFile)) {
    Json own = read_json_object(adapter / kAdaptedConfigFile);
    own.erase("max_position_embeddings");  // Added positions are not in the base's weights.
    config.update(own);
    return config;
  }
  const Json own_type = read_json_object(adapter / kAdapterConfigFile).value("task_type", Json());
  for (const auto& [type, head] : kAdapterHeads) {
    if (own_type == type) config["architectures"] = Json::array({std::string("PeftModel") + head});
  }
  return config;
}

}  // namespace

std::optional<std::string> missing_base(const fs::path& folder) {
  std::error_code ignored;
  const auto has = [&](const std::string& name) { return fs::exists(folder / name, ignored); };
  const auto has_weights = [&](const std::string& name) {
    return has(name) || has(name + kIndexSuffix);
  };
  if (!has(kAdapterConfigFile) || std::ranges::any_of(kWeightFiles, has_weights))
    return std::nullopt;
  const Json config = read_json_object(folder / kAdapterConfigFile);
  const Json name = config.value("base_model_name_or_path", Json());
  if (!name.is_string() || name.get<std::string>().empty())
    throw InputError("{}: base_model_name_or_path must name the base model",
                     (folder / kAdapterConfigFile).string());
  return pinned_name(name, config.value("revision", Json()));
}

fs::path join_adapter(const fs::path& base, const fs::path& adapter) {
  static LinkFolders folders;
  const std::pair key(base, adapter);
  if (folders.made.contains(key)) return folders.made[key];
  const Json config = adapted_config(base, adapter);
  std::string name = fs::temp_directory_path() / "adapter-and-base-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw Error("{}: cannot make this folder", name);
  const fs::path& folder = folders.made[key] = name;
  write_file(folder / "config.json", to_document(config));
  for (const fs::path& source : {adapter, base}) {
    for (const fs::path& file : fs::directory_iterator(source)) {
      if (fs::is_regular_file(file) && !fs::exists(folder / file.filename()))
        fs::create_symlink(fs::absolute(file), folder / file.filename());
    }
  }
  return folder;
}

}  // namespace nlptrain::weights
