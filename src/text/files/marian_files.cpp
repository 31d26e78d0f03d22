#include "marian_files.h"

#include "../families.h"
#include "../segmenter.h"
#include "saving.h"
#include "sentencepiece_model.h"
#include "special_tokens.h"

namespace nlptrain::text {
namespace {

const std::string& keep_marian_file(const fs::path& file, Definition& definition) {
  if (!fs::exists(file)) {
    throw InputError("{}: no such file; Marian's tokenizer needs {}, {} and vocab.json",
                     file.string(), kMarianSourceFile, kMarianTargetFile);
  }
  return definition.files[file.filename()] = read_file(file);
}

SentencePieceModel read_language_model(const fs::path& file, Definition& definition) {
  const std::string& bytes = keep_marian_file(file, definition);
  return reading(file, [&] {
    SentencePieceModel model = parse_sentencepiece_model(bytes);
    if (!model.marks_word_starts)
      throw InputError("only models that mark the start of each word are supported");
    if (model.has_decoding_rules) throw InputError("denormalization rules are not supported");
    // So that this file is the one blamed for a damaged character map.
    std::ignore = Segmenter(model);
    return model;
  });
}

}  // namespace

bool has_marian_files(const fs::path& folder) {
  return fs::exists(folder / kMarianSourceFile) || fs::exists(folder / kMarianTargetFile);
}

Definition read_marian_files(const fs::path& folder) {
  const TokenizerSettings settings =
      read_tokenizer_settings(folder, Algorithm::kUnigram, TokenizerClass::kMarian);
  if (settings.tokenizer_class != TokenizerClass::kMarian) {
    throw InputError("{}: with {} in the folder, the tokenizer_class must be MarianTokenizer",
                     (folder / "tokenizer_config.json").string(), kMarianSourceFile);
  }
  Definition definition{.family = Family::kMarian, .model = {.algorithm = Algorithm::kUnigram}};
  definition.marian = std::make_shared<const MarianModels>(
      MarianModels{read_language_model(folder / kMarianSourceFile, definition),
                   read_language_model(folder / kMarianTargetFile, definition)});
  const fs::path file = folder / "vocab.json";
  const LargeJson vocabulary = parse_large_json(file, keep_marian_file(file, definition));
  reading(file, [&] {
    if (!settings.roles.contains("unk_token") || !settings.roles.contains("eos_token"))
      throw InputError("MarianTokenizer needs an unk_token and an eos_token");
    definition.tokens = parse_token_ids(vocabulary);
    definition.model.unknown = required_id(definition.tokens, settings.roles.at("unk_token"));
    add_tokens(settings, definition);
    // There `transformers` has a rule of its own, unlike that of `tokenizers`.
    if (std::ranges::any_of(definition.added, &AddedToken::single_word))
      throw InputError("MarianTokenizer's added tokens are not supported with single_word");
  });
  definition.framing = {.after = role_ids(definition, "eos_token")};
  definition.cleans_spaces = settings.cleans_spaces;
  keep_settings(folder, settings, definition);
  return definition;
}

}  // namespace nlptrain::text
