#include <set>

#include "descriptions.h"
#include "nlptrain/cli/config_file.h"
#include "nlptrain/cli/settings.h"

namespace nlptrain::describe {
namespace {

// Null restores any key's default.
Json schema_of_key(const config::Option& option) {
  Json schema = option.binding.schema;
  schema["type"].push_back("null");
  if (schema.contains("enum")) schema["enum"].push_back(nullptr);
  schema["description"] = option.help;
  return schema;
}

// A key may be dotted or nested at any level.
Json properties_below(const config::Options& options, const std::string& prefix) {
  Json properties = Json::object();
  std::set<std::string> sections;
  for (const config::Option& option : options) {
    if (!option.key.starts_with(prefix)) continue;
    const std::string rest = option.key.substr(prefix.size());
    properties[rest] = schema_of_key(option);
    for (std::size_t dot = rest.find('.'); dot != std::string::npos; dot = rest.find('.', dot + 1))
      sections.insert(rest.substr(0, dot));
  }
  for (const std::string& name : sections) {
    Json section = properties.value(name, Json{{"type", Json::array({"null"})}});
    section["type"].push_back("object");
    section["properties"] = properties_below(options, fmt::format("{}{}.", prefix, name));
    section["additionalProperties"] = false;
    properties[name] = section;
  }
  return properties;
}

}  // namespace

std::string config_schema() {
  Json names = Json::array();
  Json by_task = Json::array();
  for (const tasks::TaskKind& kind : tasks::all_task_kinds()) {
    Json properties;
    cli::with_options_of(
        kind, [&](const config::Options& options) { properties = properties_below(options, ""); });
    properties["format_version"] = {{"const", cli::kConfigFormatVersion}};
    properties["$schema"] = {{"type", "string"}};
    names.push_back(kind.name);
    Json condition;
    condition["properties"]["task"]["const"] = kind.name;
    condition["required"].push_back("task");
    by_task.push_back({{"if", condition},
                       {"then", {{"properties", properties}, {"additionalProperties", false}}}});
  }
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                 {"title", "nlptrain config"},
                 {"type", "object"},
                 {"required", Json::array({"task"})}};
  schema["properties"]["task"]["enum"] = names;
  schema["allOf"] = by_task;
  return to_document(schema);
}

}  // namespace nlptrain::describe
