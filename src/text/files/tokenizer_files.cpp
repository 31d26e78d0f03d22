#include "nlptrain/text/tokenizer_files.h"

#include "../families.h"
#include "bpe_files.h"
#include "marian_files.h"
#include "pipeline_file.h"
#include "saving.h"
#include "unigram_files.h"
#include "word_tokenizer_files.h"
#include "wordpiece_files.h"

namespace nlptrain::text {
namespace {

fs::path main_file_in(const fs::path& folder) {
  if (has_marian_files(folder)) return folder / kMarianSourceFile;
  if (fs::exists(folder / "tokenizer.json")) return folder / "tokenizer.json";
  if (fs::exists(folder / "vocab.json") && fs::exists(folder / "merges.txt"))
    return folder / "vocab.json";
  if (fs::exists(folder / "vocab.txt")) return folder / "vocab.txt";
  for (const char* name : kSentencePieceFiles) {
    if (fs::exists(folder / name)) return folder / name;
  }
  throw InputError(
      "{}: no tokenizer.json, vocab.json with merges.txt, vocab.txt, spiece.model or source.spm in "
      "the folder",
      folder.string());
}

std::unique_ptr<Tokenizer> build(const fs::path& file, Definition definition) {
  return reading(file, [&] { return std::make_unique<Tokenizer>(std::move(definition)); });
}

// They are not read, but other programs may look for them in an export.
void keep_companion_files(const fs::path& folder, Definition& definition) {
  std::vector<const char*> names{"chat_template.jinja"};
  const Algorithm algorithm = definition.model.algorithm;
  if (algorithm == Algorithm::kWordPiece) names.push_back("vocab.txt");
  if (algorithm == Algorithm::kBpe)
    names.insert(names.end(), {"vocab.json", "merges.txt", "tokenizer.model"});
  if (algorithm == Algorithm::kUnigram)
    names.insert(names.end(), kSentencePieceFiles.begin(), kSentencePieceFiles.end());
  for (const char* name : names) {
    if (fs::is_regular_file(folder / name)) definition.files[name] = read_file(folder / name);
  }
}

std::unique_ptr<Tokenizer> load_json_file(const fs::path& file) {
  std::string text = read_file(file);
  const LargeJson content = parse_large_json(file, text);
  auto words = reading(file, [&] { return parse_word_tokenizer(content); });
  Definition definition =
      words ? reading(file, [&] { return describe_words(*words); }) : read_pipeline(file, content);
  definition.files["tokenizer.json"] = std::move(text);
  if (words) {
    keep_given_config(file.parent_path(), definition);
    return reading(file, [&] {
      return std::make_unique<WordTokenizer>(std::move(*words), std::move(definition));
    });
  }
  if (file.filename() == "tokenizer.json") keep_companion_files(file.parent_path(), definition);
  return build(file, std::move(definition));
}

std::unique_ptr<Tokenizer> load_main_file(const fs::path& file) {
  if (file.filename() == kMarianSourceFile || file.filename() == kMarianTargetFile ||
      (file.filename() == "vocab.json" && has_marian_files(file.parent_path()))) {
    auto marian = build(file, read_marian_files(file.parent_path()));
    if (file.filename() != kMarianTargetFile) return marian;
    return std::make_unique<Tokenizer>(marian->for_targets());
  }
  if (file.filename() == "vocab.json" || file.filename() == "merges.txt")
    return build(file.parent_path() / "vocab.json", read_byte_level_files(file.parent_path()));
  if (file.extension() == ".json") return load_json_file(file);
  return build(file, file.extension() == ".model" ? read_sentencepiece_file(file)
                                                  : read_bert_vocabulary(file));
}

}  // namespace

std::unique_ptr<Tokenizer> load_tokenizer(const std::filesystem::path& file_or_folder) {
  const fs::path file =
      fs::is_directory(file_or_folder) ? main_file_in(file_or_folder) : file_or_folder;
  std::unique_ptr<Tokenizer> tokenizer = load_main_file(file);
  tokenizer->set_truncation(read_truncation(file.parent_path()));
  return tokenizer;
}

Truncation read_truncation(const std::filesystem::path& folder) {
  const fs::path file = folder / "tokenizer_config.json";
  // `transformers` writes 1e30 for none.
  constexpr double kLongestReal = 1e6;
  constexpr int kMarianLongest = 512;
  const Json config = fs::exists(file) ? read_json_object(file) : Json::object();
  Truncation truncation{.keeps_end = config.value("truncation_side", Json()) == "left"};
  const Json by_default = has_marian_files(folder) ? Json(kMarianLongest) : Json();
  if (const Json most = config.value("model_max_length", by_default);
      most.is_number() && most > 2 && most <= kLongestReal)
    truncation.max_length = most.get<std::int64_t>();
  return truncation;
}

}  // namespace nlptrain::text
