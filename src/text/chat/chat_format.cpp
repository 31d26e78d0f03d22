#include "nlptrain/text/chat_format.h"

#include <algorithm>

#include "../files/tokenizer_settings.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"

namespace nlptrain::text {
namespace {

constexpr const char* kTemplateFile = "chat_template.jinja";
constexpr const char* kTokenizerConfigFile = "tokenizer_config.json";

// An editor's byte-order mark would start every conversation.
std::string read_template_file(const fs::path& file) {
  constexpr std::string_view kByteOrderMark = "\ufeff";
  const std::string source = read_file(file);
  return source.substr(source.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

void read_templates_in_config(const fs::path& file, ChatFormat& format) {
  const Json stated = value_at_key(read_json_object(file), "chat_template");
  format.origin = file;
  if (stated.is_string()) format.source = stated;
  if (!stated.is_array()) return;
  for (const Json& entry : stated) {
    const Json source = value_at_key(entry, "template");
    if (!source.is_string()) throw InputError("{}: a chat template has no text", file.string());
    if (value_at_key(entry, "name") == "default") format.source = source;
    if (value_at_key(entry, "name") == "tool_use") format.tool_source = source;
  }
}

void read_templates(const fs::path& path, ChatFormat& format) {
  if (fs::is_directory(path)) {
    for (const char* name : {kTemplateFile, kTokenizerConfigFile}) {
      if (format.source.empty() && fs::exists(path / name)) read_templates(path / name, format);
    }
    if (const fs::path file = path / "additional_chat_templates/tool_use.jinja"; fs::exists(file))
      format.tool_source = read_template_file(file);
  } else if (path.extension() == ".json") {
    read_templates_in_config(path, format);
  } else {
    format.origin = path;
    format.source = read_template_file(path);
  }
}

void read_markers(const Tokenizer& tokenizer, const fs::path& folder, ChatFormat& format) {
  format.special_tokens.update(Json(read_tokenizer_settings(folder, tokenizer.algorithm()).roles));
  if (const auto end = tokenizer.find(format.special_tokens.value("eos_token", "")))
    format.ends.push_back(*end);
  const fs::path file = folder / "generation_config.json";
  if (!fs::exists(file)) return;
  for (const Json& id : value_at_key(read_json_object(file), "eos_token_id")) {
    if (id.is_number_integer() && id >= 0 && id < tokenizer.size() &&
        tokenizer.is_special(id.get<TokenId>()))
      format.ends.push_back(id);
  }
}

}  // namespace

void ChatFormat::save(const fs::path& folder) const {
  Json config = read_json_object(folder / kTokenizerConfigFile);
  config.update(special_tokens);
  if (tool_source.empty()) {
    config["chat_template"] = source;
    write_file(folder / kTemplateFile, source);
  } else {
    config["chat_template"] = {{{"name", "default"}, {"template", source}},
                               {{"name", "tool_use"}, {"template", tool_source}}};
    fs::remove(folder / kTemplateFile);
  }
  write_file(folder / kTokenizerConfigFile, to_document(config));
}

ChatFormat read_chat_format(const Tokenizer& tokenizer, const fs::path& model,
                            const fs::path& other) {
  const fs::path folder = fs::is_directory(model) ? model : fs::absolute(model).parent_path();
  ChatFormat format;
  read_templates(other.empty() ? folder : other, format);
  if (format.source.empty()) {
    throw InputError(
        "{} has no chat template; set data.chat_template to a template's file, or to a model that "
        "has one",
        (other.empty() ? model : other).string());
  }
  // A bare vocabulary may lie among files that have nothing to do with it.
  if (folder == model || fs::exists(folder / kTokenizerConfigFile))
    read_markers(tokenizer, folder, format);
  return format;
}

}  // namespace nlptrain::text
