#include "word_tokenizer_files.h"

#include <algorithm>
#include <set>

#include "characters.h"

namespace nlptrain::text {
namespace {

LargeJson model_json(const WordTokenizer& tokenizer) {
  LargeJson model = {
      {"type", "WordLevel"}, {"unk_token", kUnknownWord}, {"vocab", vocabulary_json(tokenizer)}};
  if (tokenizer.definition().merges.empty()) return model;
  model.update({{"type", "BPE"}, {"end_of_word_suffix", kWordEnd}, {"merges", LargeJson::array()}});
  for (const auto& [left, right] : tokenizer.definition().merges)
    model["merges"].push_back(LargeJson::array({left, right}));
  return model;
}

// The parts round the model, in the terms of Hugging Face's `tokenizers`.
LargeJson pipeline_json(const WordTokenizer& tokenizer) {
  LargeJson file = {{"normalizer", nullptr},
                    {"pre_tokenizer", {{"type", "WhitespaceSplit"}}},
                    {"post_processor", nullptr}};
  if (tokenizer.definition().lowercase) file["normalizer"] = {{"type", "Lowercase"}};
  if (const Framing& framing = tokenizer.framing(); framing.has_segments) {
    file["post_processor"] = {{"type", "BertProcessing"},
                              {"cls", {"[CLS]", framing.before.front()}},
                              {"sep", {"[SEP]", framing.after.front()}}};
  }
  return file;
}

// `transformers` rewrites BertProcessing as a template when it saves the tokenizer again.
bool has_same_pipeline(const LargeJson& content, const WordTokenizer& tokenizer) {
  const LargeJson& model = content.at("model");
  const bool is_framed =
      to_text(content.value("post_processor", LargeJson())).find("SEP") != std::string::npos;
  const bool has_plain_model =
      model.at("type") == "WordLevel" ||
      (model.value("end_of_word_suffix", LargeJson()) == kWordEnd && !has(model, "dropout") &&
       !has(model, "continuing_subword_prefix") && !flag(model, "fuse_unk", false) &&
       !flag(model, "byte_fallback", false) && !flag(model, "ignore_merges", false));
  return has_plain_model && model.at("unk_token") == kUnknownWord &&
         content.value("normalizer", LargeJson()) == pipeline_json(tokenizer)["normalizer"] &&
         is_framed == tokenizer.framing().has_segments;
}

}  // namespace

bool is_word_tokenizer(const LargeJson& content) {
  return has(content, "pre_tokenizer") && content["pre_tokenizer"].at("type") == "WhitespaceSplit";
}

WordTokenizer parse_word_tokenizer(const LargeJson& content) {
  const LargeJson& model = content.at("model");
  const LargeJson added = content.value("added_tokens", LargeJson::array());
  WordTokenizerDefinition definition{.lowercase = has(content, "normalizer")};
  const auto place = [&](const std::string& token, std::size_t id) {
    if (id >= model.at("vocab").size() + added.size())
      throw InputError("the id {} is out of range", id);
    definition.tokens.resize(std::max(definition.tokens.size(), id + 1));
    definition.tokens[id] = token;
  };
  for (const auto& [token, id] : model.at("vocab").items()) place(token, whole_number(id));
  for (const LargeJson& entry : added) {
    definition.added.push_back(parse_added_token(entry, flag(entry, "special", false)));
    place(entry.at("content"), whole_number(entry.at("id")));
  }
  if (has(model, "merges")) definition.merges = model["merges"].get<MergeRules>();
  WordTokenizer tokenizer(std::move(definition));
  if (!has_same_pipeline(content, tokenizer))
    throw InputError("of tokenizers that cut at white space, only nlptrain's own are supported");
  return tokenizer;
}

void WordTokenizer::save(const std::filesystem::path& folder, const Json& config) const {
  LargeJson file = pipeline_json(*this);
  file.update({{"version", "1.0"},
               {"added_tokens", added_tokens_json(*this, added_tokens())},
               {"model", model_json(*this)}});
  if (!definition_.merges.empty()) file["decoder"] = {{"type", "BPEDecoder"}, {"suffix", kWordEnd}};
  write_file(folder / "tokenizer.json", to_text(file));

  Json settings = {{"tokenizer_class", "PreTrainedTokenizerFast"}};
  for (const auto& [role, name] : {std::pair("unk_token", kUnknownWord),
                                   {"bos_token", "<eos>"},
                                   {"eos_token", "<eos>"},
                                   {"pad_token", "[PAD]"},
                                   {"cls_token", "[CLS]"},
                                   {"sep_token", "[SEP]"},
                                   {"mask_token", "[MASK]"}}) {
    if (const auto id = find(name); id && is_special(*id)) settings[role] = name;
  }
  if (framing().has_segments)
    settings["model_input_names"] = {"input_ids", "token_type_ids", "attention_mask"};
  write_tokenizer_config(folder, settings, with_truncation(config));
}

MergeRules read_bpe_codes(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  const std::vector<std::string_view> lines = lines_of(text);
  MergeRules merges;
  std::set<MergeRules::value_type> seen;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    if (line.empty() || (i == 0 && line.starts_with("#version"))) continue;
    const auto refuse = [&](std::string_view cause) {
      return InputError("{}:{}: {}", file.string(), i + 1, cause);
    };
    const std::vector<std::string_view> fields = split(line, " ");
    const bool has_count = fields.size() == 3 && std::ranges::all_of(fields[2], is_ascii_digit);
    if ((fields.size() != 2 && !has_count) || fields[1].empty())
      throw refuse("expected BPE codes: two symbols a line, and optionally a count");
    if (valid_utf8(line) != line) throw refuse("not valid UTF-8");
    if (fields[1] == kWordEnd)
      throw refuse("these are subword-nmt codes of version 0.1; 0.2 is needed");
    // Of a rule that comes twice, the first counts.
    if (const auto [rule, is_new] = seen.emplace(fields[0], fields[1]); is_new)
      merges.push_back(*rule);
  }
  const auto ends_word = [](const auto& rule) { return rule.second.ends_with(kWordEnd); };
  if (std::ranges::none_of(merges, ends_word))
    throw InputError("{}: no symbol ends in </w>, so these are not BPE codes", file.string());
  return merges;
}

}  // namespace nlptrain::text
