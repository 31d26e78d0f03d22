#include "word_tokenizer_files.h"

#include <algorithm>
#include <set>

#include "../characters.h"
#include "../families.h"

namespace nlptrain::text {
namespace {

bool has_word_steps(const LargeJson& content) {
  const LargeJson& model = content.at("model");
  const LargeJson type = model.value("type", LargeJson());
  const bool has_plain_model =
      type == "WordLevel" ||
      (type == "BPE" && model.value("end_of_word_suffix", LargeJson()) == kWordEnd &&
       !has(model, "dropout") && !has(model, "continuing_subword_prefix") &&
       !flag(model, "fuse_unk", false) && !flag(model, "byte_fallback", false) &&
       !flag(model, "ignore_merges", false));
  return has_plain_model && model.value("unk_token", LargeJson()) == kUnknownWord &&
         has(content, "pre_tokenizer") && type_of(content["pre_tokenizer"]) == "WhitespaceSplit" &&
         (!has(content, "normalizer") || content["normalizer"] == LargeJson{{"type", "Lowercase"}});
}

}  // namespace

std::optional<WordTokenizerDefinition> parse_word_tokenizer(const LargeJson& content) {
  if (!has_word_steps(content)) return std::nullopt;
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
  for (const LargeJson& merge : model.value("merges", LargeJson::array())) {
    if (merge.is_string()) return std::nullopt;
    definition.merges.push_back(merge);
  }
  // The form of the step varies: `transformers` rewrites it when it saves the tokenizer again.
  const bool is_framed =
      content.value("post_processor", LargeJson()).dump().find("SEP") != std::string::npos;
  if (is_framed != is_framed_as_bert(definition)) return std::nullopt;
  return definition;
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
