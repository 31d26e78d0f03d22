#include "nlptrain/cli/config_file.h"

#include <yaml-cpp/yaml.h>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/records/text_reader.h"
#include "nlptrain/weights/model_format.h"

namespace nlptrain::cli {
namespace {

// `budget` bounds the nodes visited, because aliases can form cycles, or multiply without end.
Json to_json(const YAML::Node& node, const std::string& file, int& budget) {
  if (--budget < 0)
    throw InputError("{}:{}: far more values than a config has", file, node.Mark().line + 1);
  if (node.IsScalar()) return node.Scalar();
  Json value;
  if (node.IsSequence()) {
    value = Json::array();
    for (const YAML::Node& item : node) value.push_back(to_json(item, file, budget));
  } else if (node.IsMap()) {
    value = Json::object();
    for (const auto& entry : node) {
      const auto key = entry.first.as<std::string>();
      if (value.contains(key))
        throw InputError("{}:{}: the key \"{}\" appears twice", file, entry.first.Mark().line + 1,
                         key);
      value[key] = to_json(entry.second, file, budget);
    }
  }
  return value;
}

Json parse_yaml(const std::string& text, const std::string& file) {
  int budget = 2000;
  try {
    return to_json(YAML::Load(text), file, budget);
  } catch (const YAML::Exception& error) {
    throw InputError("{}:{}: not valid YAML: {}", file, error.mark.line + 1, error.msg);
  }
}

// YAML's values arrive as text, so the version may be either.
void remove_format_version(Json& config, const std::string& file) {
  const Json stated = config.value("format_version", Json(1));
  const Json version =
      stated.is_string() ? Json::parse(stated.get<std::string>(), nullptr, false) : stated;
  if (!version.is_number_integer() || version < 1)
    throw InputError("{}: format_version: expected a whole number, got {}", file, to_line(stated));
  weights::refuse_newer_format(file, version, kConfigFormatVersion);
  config.erase("format_version");
}

}  // namespace

fs::path find_config(const fs::path& name) {
  std::error_code ignored;
  if (fs::exists(name, ignored) || (name.has_parent_path() && name.parent_path() != "configs"))
    return name;
  const fs::path shipped = shared_files() / "configs";
  for (const fs::path& file :
       {shipped / name.filename(), shipped / name.filename().concat(".json")}) {
    if (fs::is_regular_file(file, ignored)) return file;
  }
  if (!fs::is_directory(shipped, ignored)) return name;
  throw InputError("{}: no such file; the shipped configs are {}", name.string(),
                   join(io::files_below(shipped), ", "));
}

Json read_config_file(const std::filesystem::path& path) {
  const std::string text = records::read_text(path);
  const std::string extension = io::extension_of(path);
  Json config =
      extension == ".yaml" || extension == ".yml" ? parse_yaml(text, path) : parse_json(text, path);
  if (!config.is_object()) throw InputError("{}:1: expected keys with values", path.string());
  remove_format_version(config, path);
  config.erase("$schema");  // For editors.
  return config;
}

}  // namespace nlptrain::cli
