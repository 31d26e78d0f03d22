#include "byte_level_settings.h"

#include <algorithm>

namespace nlptrain::text {
namespace {

Json read_if_present(const fs::path& file) {
  return fs::exists(file) ? read_json_object(file) : Json::object();
}

TokenizerClass class_named(std::string_view name) {
  if (name.ends_with("Fast")) name.remove_suffix(4);
  if (name == "PreTrainedTokenizer" || name == "TokenizersBackend") return TokenizerClass::kGeneric;
  if (name == "GPT2Tokenizer") return TokenizerClass::kGpt2;
  if (name == "RobertaTokenizer") return TokenizerClass::kRoberta;
  throw InputError("byte-level BPE is supported as GPT2Tokenizer or RobertaTokenizer, not as {}",
                   name);
}

TokenizerClass class_of_model(const Json& config, TokenizerClass otherwise) {
  if (has(config, "tokenizer_class"))
    return class_named(config["tokenizer_class"].get<std::string>());
  if (!has(config, "model_type")) return otherwise;
  const std::string type = config["model_type"];
  if (type == "gpt2") return TokenizerClass::kGpt2;
  if (type == "roberta") return TokenizerClass::kRoberta;
  throw InputError("byte-level BPE is supported for a model_type of gpt2 or roberta, not {}", type);
}

Json default_roles(TokenizerClass tokenizer_class) {
  if (tokenizer_class == TokenizerClass::kGeneric) return Json::object();
  if (tokenizer_class == TokenizerClass::kGpt2) {
    constexpr const char* kEnd = "<|endoftext|>";
    return {{"bos_token", kEnd}, {"eos_token", kEnd}, {"unk_token", kEnd}};
  }
  return {{"bos_token", "<s>"},    {"eos_token", "</s>"},  {"unk_token", "<unk>"},
          {"sep_token", "</s>"},   {"pad_token", "<pad>"}, {"cls_token", "<s>"},
          {"mask_token", "<mask>"}};
}

void read_special_tokens(const Json& config, ByteLevelSettings& settings) {
  const auto add = [&](const Json& entry) {
    settings.special.push_back(entry.is_object() ? parse_added_token(entry, /*special=*/true)
                                                 : AddedToken{entry.get<std::string>()});
    return settings.special.back().content;
  };
  for (const char* role : kRoles) {
    if (has(config, role)) settings.roles[role] = add(config[role]);
  }
  for (const auto& [key, value] : config.items()) {
    if (key.ends_with("_token") && value.is_string() && !settings.roles.contains(key)) add(value);
  }
  for (const char* key : {"extra_special_tokens", "additional_special_tokens"}) {
    if (!has(config, key)) continue;
    for (const Json& entry : config[key]) add(entry);
    break;
  }
}

void read_config(const Json& config, ByteLevelSettings& settings) {
  if (flag(config, "split_special_tokens", false))
    throw InputError("split_special_tokens is not supported");
  settings.add_prefix_space = flag(config, "add_prefix_space", false);
  settings.add_bos_token = flag(config, "add_bos_token", false);
  settings.add_eos_token = flag(config, "add_eos_token", false);
  const auto inputs = config.value("model_input_names", std::vector<std::string>());
  settings.with_segments = std::ranges::count(inputs, "token_type_ids") > 0;
  settings.added_is_current = has(config, "added_tokens_decoder");
  if (!settings.added_is_current) return;
  for (const auto& [id, entry] : config["added_tokens_decoder"].items())
    settings.added[Json::parse(id)] = parse_added_token(entry, flag(entry, "special", false));
}

void read_added_tokens(const Json& ids, ByteLevelSettings& settings) {
  for (const auto& [content, id] : ids.items()) {
    const bool special = std::ranges::count(settings.special, content, &AddedToken::content) > 0;
    settings.added[id] = {.content = content, .special = special, .normalised = !special};
  }
}

}  // namespace

ByteLevelSettings read_byte_level_settings(const fs::path& folder, TokenizerClass otherwise) {
  const fs::path config_file = folder / "tokenizer_config.json";
  const Json config = read_if_present(config_file);
  ByteLevelSettings settings;
  const fs::path class_file = has(config, "tokenizer_class") ? config_file : folder / "config.json";
  const Json class_config = read_if_present(class_file);
  settings.tokenizer_class =
      reading(class_file, [&] { return class_of_model(class_config, otherwise); });
  reading(config_file, [&] { read_config(config, settings); });

  Json names = default_roles(settings.tokenizer_class);
  names.update(config);
  fs::path names_file = folder / "special_tokens_map.json";
  if (settings.added_is_current || !fs::exists(names_file)) {
    names_file = config_file;
  } else {
    names.update(read_json_object(names_file));
  }
  reading(names_file, [&] { read_special_tokens(names, settings); });

  if (!settings.added_is_current) {
    const fs::path added_file = folder / "added_tokens.json";
    const Json ids = read_if_present(added_file);
    reading(added_file, [&] { read_added_tokens(ids, settings); });
  }
  return settings;
}

}  // namespace nlptrain::text
