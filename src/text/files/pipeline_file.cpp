#include "pipeline_file.h"

#include "../families.h"
#include "bpe_files.h"
#include "post_processor.h"
#include "saving.h"
#include "special_tokens.h"
#include "unigram_files.h"
#include "wordpiece_files.h"

namespace nlptrain::text {
namespace {

Algorithm algorithm_of(const LargeJson& model) {
  // Older files leave the type out.
  const char* evident = "WordPiece";
  if (model.contains("merges")) evident = "BPE";
  if (model.contains("unk_id")) evident = "Unigram";
  const std::string type = string_at(model, "type", evident);
  const auto* const found = std::ranges::find(kAlgorithmNames, type);
  if (found == kAlgorithmNames.end()) refuse_step("model", model);
  return static_cast<Algorithm>(found - kAlgorithmNames.begin());
}

// WordLevel or WordPiece.
void parse_lookup_model(const LargeJson& model, Definition& definition) {
  definition.tokens = parse_token_ids(model.at("vocab"));
  definition.model.unknown =
      required_id(definition.tokens, model.at("unk_token").get<std::string>());
  if (definition.model.algorithm == Algorithm::kWordLevel) return;
  definition.model.continuation_prefix = model.at("continuing_subword_prefix");
  definition.model.max_word_characters = whole_number(model.at("max_input_chars_per_word"));
}

Definition parse_pipeline(const LargeJson& file, Algorithm algorithm, TokenizerSettings settings) {
  Definition definition{.normalisers = steps_of(file, "normalizer", "normalizers"),
                        .splitters = steps_of(file, "pre_tokenizer", "pretokenizers"),
                        .model = {.algorithm = algorithm},
                        .decoders = steps_of(file, "decoder", "decoders")};
  if (algorithm == Algorithm::kBpe) {
    parse_bpe_model(file.at("model"), definition);
  } else if (algorithm == Algorithm::kUnigram) {
    parse_unigram_model(file.at("model"), definition);
  } else {
    parse_lookup_model(file.at("model"), definition);
  }
  take_added_tokens(file, settings);
  add_tokens(settings, definition);
  const bool is_framed =
      (algorithm == Algorithm::kBpe && apply_bpe_class(settings, definition)) ||
      (algorithm == Algorithm::kUnigram && apply_unigram_class(settings, definition));
  if (!is_framed) parse_post_processor(file, settings.with_segments, definition);
  return definition;
}

}  // namespace

Definition read_pipeline(const fs::path& file, const LargeJson& content) {
  const fs::path folder = file.parent_path();
  const Algorithm algorithm = reading(file, [&] { return algorithm_of(content.at("model")); });
  if (algorithm == Algorithm::kWordPiece || algorithm == Algorithm::kWordLevel)
    require_bert_class(folder);
  if (algorithm == Algorithm::kWordPiece) {
    if (auto bert = read_bert_json(file, content)) return std::move(*bert);
  }
  const TokenizerSettings settings = read_tokenizer_settings(folder, algorithm);
  Definition definition =
      reading(file, [&] { return parse_pipeline(content, algorithm, settings); });
  keep_settings(folder, settings, definition);
  return definition;
}

}  // namespace nlptrain::text
