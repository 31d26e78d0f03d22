#include "tokenizer_settings.h"

#include <algorithm>

namespace nlptrain::text {
namespace {

Json read_if_present(const fs::path& file) {
  return fs::exists(file) ? read_json_object(file) : Json::object();
}

struct KnownClass {
  TokenizerClass tokenizer_class;
  Algorithm algorithm;
  std::string_view name;
  std::string_view model_type;
};

// A class is saved under its first name.
constexpr auto kKnownClasses = std::to_array<KnownClass>(
    {{TokenizerClass::kGpt2, Algorithm::kBpe, "GPT2Tokenizer", "gpt2"},
     {TokenizerClass::kRoberta, Algorithm::kBpe, "RobertaTokenizer", "roberta"},
     {TokenizerClass::kRoberta, Algorithm::kBpe, "BartTokenizer", "bart"},
     {TokenizerClass::kT5, Algorithm::kUnigram, "T5Tokenizer", "t5"},
     {TokenizerClass::kT5, Algorithm::kUnigram, "MT5Tokenizer", "mt5"},
     {TokenizerClass::kMarian, Algorithm::kUnigram, "MarianTokenizer", "marian"},
     {TokenizerClass::kXlmRoberta, Algorithm::kUnigram, "XLMRobertaTokenizer", "xlm-roberta"}});

// Their tokenizer.json says all. Others may do part of their work in Python.
constexpr std::array kGenericClasses{"PreTrainedTokenizer", "TokenizersBackend",
                                     "LlamaTokenizer",      "Qwen2Tokenizer",
                                     "GemmaTokenizer",      "GPTNeoXTokenizer"};

TokenizerClass class_named(std::string_view name, Algorithm algorithm) {
  if (name.ends_with("Fast")) name.remove_suffix(4);
  if (std::ranges::count(kGenericClasses, name) > 0) return TokenizerClass::kGeneric;
  for (const KnownClass& known : kKnownClasses) {
    if (known.algorithm == algorithm && known.name == name) return known.tokenizer_class;
  }
  throw InputError(
      "the tokenizer_class {} is not supported with this kind of vocabulary; to run a "
      "tokenizer.json as it is written, set it to PreTrainedTokenizerFast",
      to_line(utf8_prefix(name, 60)));
}

TokenizerClass class_of_model(const Json& config, Algorithm algorithm, TokenizerClass otherwise) {
  if (has(config, "tokenizer_class"))
    return class_named(config["tokenizer_class"].get<std::string>(), algorithm);
  if (!has(config, "model_type")) return otherwise;
  const std::string type = config["model_type"];
  for (const KnownClass& known : kKnownClasses) {
    if (known.algorithm == algorithm && known.model_type == type) return known.tokenizer_class;
  }
  return TokenizerClass::kGeneric;
}

void read_class(const fs::path& file, Algorithm algorithm, TokenizerSettings& settings) {
  const Json config = read_if_present(file);
  reading(file, [&] {
    if (algorithm == Algorithm::kBpe || algorithm == Algorithm::kUnigram)
      settings.tokenizer_class = class_of_model(config, algorithm, settings.tokenizer_class);
    settings.class_name =
        has(config, "tokenizer_class") ? config["tokenizer_class"] : "PreTrainedTokenizerFast";
  });
  const auto* const known =
      std::ranges::find(kKnownClasses, settings.tokenizer_class, &KnownClass::tokenizer_class);
  if (known != kKnownClasses.end()) settings.class_name = known->name;
}

Json default_roles(TokenizerClass tokenizer_class) {
  if (tokenizer_class == TokenizerClass::kGeneric) return Json::object();
  if (tokenizer_class == TokenizerClass::kGpt2) {
    constexpr const char* kEnd = "<|endoftext|>";
    return {{"bos_token", kEnd}, {"eos_token", kEnd}, {"unk_token", kEnd}};
  }
  if (tokenizer_class == TokenizerClass::kT5 || tokenizer_class == TokenizerClass::kMarian)
    return {{"eos_token", "</s>"}, {"unk_token", "<unk>"}, {"pad_token", "<pad>"}};
  return {{"bos_token", "<s>"},    {"eos_token", "</s>"},  {"unk_token", "<unk>"},
          {"sep_token", "</s>"},   {"pad_token", "<pad>"}, {"cls_token", "<s>"},
          {"mask_token", "<mask>"}};
}

void read_special_tokens(const Json& config, TokenizerSettings& settings) {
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

std::int64_t count_sentinels(const Json& config) {
  constexpr std::int64_t kMost = 100'000;
  const Json count = has(config, "extra_ids") ? config["extra_ids"] : Json(100);
  if (!count.is_number_integer() || count < 0 || count > kMost)
    throw InputError("extra_ids must be from 0 to {}, got {}", kMost, to_line(count));
  return count;
}

void read_config(const Json& config, TokenizerSettings& settings) {
  if (flag(config, "split_special_tokens", false))
    throw InputError("split_special_tokens is not supported");
  if (flag(config, "separate_vocabs", false))
    throw InputError("separate_vocabs is not supported: both languages must share vocab.json");
  if (settings.tokenizer_class == TokenizerClass::kMarian && has(config, "sp_model_kwargs") &&
      !config["sp_model_kwargs"].empty())
    throw InputError("sp_model_kwargs is not supported");
  settings.add_prefix_space =
      flag(config, "add_prefix_space", settings.tokenizer_class == TokenizerClass::kXlmRoberta);
  settings.trims_offsets = flag(config, "trim_offsets", true);
  settings.cleans_spaces = flag(config, "clean_up_tokenization_spaces", false);
  if (settings.tokenizer_class == TokenizerClass::kT5) settings.sentinels = count_sentinels(config);
  settings.add_bos_token = flag(config, "add_bos_token", false);
  settings.add_eos_token = flag(config, "add_eos_token", false);
  const auto inputs = config.value("model_input_names", std::vector<std::string>());
  settings.with_segments = std::ranges::count(inputs, "token_type_ids") > 0;
  settings.added_is_current = has(config, "added_tokens_decoder");
  if (!settings.added_is_current) return;
  for (const auto& [id, entry] : config["added_tokens_decoder"].items())
    settings.added[whole_number(parse_json(id, "an id"))] =
        parse_added_token(entry, flag(entry, "special", false));
}

void read_added_tokens(const Json& ids, TokenizerSettings& settings) {
  for (const auto& [content, id] : ids.items()) {
    const bool special = std::ranges::count(settings.special, content, &AddedToken::content) > 0;
    settings.added[whole_number(id)] = {
        .content = content, .special = special, .normalised = !special};
  }
}

}  // namespace

// Others, such as BertJapaneseTokenizer, have BERT's files and cut words in their own way.
void require_bert_class(const fs::path& folder) {
  constexpr std::array kLikeBert{"Bert",
                                 "DistilBert",
                                 "Electra",
                                 "MobileBert",
                                 "SqueezeBert",
                                 "ConvBert",
                                 "LayoutLM",
                                 "Lxmert",
                                 "RetriBert",
                                 "MPNet",
                                 "DPRQuestionEncoder",
                                 "DPRContextEncoder",
                                 "DPRReader",
                                 "PreTrained"};
  for (const fs::path& file : {folder / "tokenizer_config.json", folder / "config.json"}) {
    // A vocabulary may lie beside any config.json, such as nlptrain's own.
    const Json config = fs::exists(file)
                            ? Json::parse(read_file(file), nullptr, /*allow_exceptions=*/false)
                            : Json();
    const Json name = value_at_key(config, "tokenizer_class");
    if (!name.is_string()) continue;
    const std::string family(split(name.get_ref<const std::string&>(), "Tokenizer").front());
    if (name == "TokenizersBackend" || std::ranges::count(kLikeBert, family) > 0) return;
    throw InputError(
        "{}: the tokenizer_class {} is not supported; WordPiece is, as BertTokenizer runs it",
        file.string(), to_line(name));
  }
}

std::string sentinel_token(std::int64_t number) {
  return fmt::format("<extra_id_{}>", number);
}

TokenizerSettings read_tokenizer_settings(const fs::path& folder, Algorithm algorithm,
                                          TokenizerClass otherwise) {
  const fs::path config_file = folder / "tokenizer_config.json";
  const Json config = read_if_present(config_file);
  TokenizerSettings settings{.tokenizer_class = otherwise};
  read_class(has(config, "tokenizer_class") ? config_file : folder / "config.json", algorithm,
             settings);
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
  for (std::int64_t number = 0; number < settings.sentinels; ++number)
    settings.special.push_back({sentinel_token(number)});

  if (!settings.added_is_current) {
    const fs::path added_file = folder / "added_tokens.json";
    const Json ids = read_if_present(added_file);
    reading(added_file, [&] { read_added_tokens(ids, settings); });
  }
  return settings;
}

}  // namespace nlptrain::text
