#include "nlptrain/text/tokenizer_files.h"

#include "byte_level_files.h"
#include "unigram_files.h"
#include "word_tokenizer_files.h"
#include "wordpiece_files.h"

namespace nlptrain::text {
namespace {

fs::path main_file_in(const fs::path& folder) {
  if (fs::exists(folder / "tokenizer.json")) return folder / "tokenizer.json";
  if (fs::exists(folder / "vocab.json") && fs::exists(folder / "merges.txt"))
    return folder / "vocab.json";
  if (fs::exists(folder / "vocab.txt")) return folder / "vocab.txt";
  for (const char* name : kSentencePieceFiles) {
    if (fs::exists(folder / name)) return folder / name;
  }
  throw InputError(
      "{}: no tokenizer.json, vocab.json with merges.txt, vocab.txt or spiece.model in the folder",
      folder.string());
}

std::string algorithm_of(const LargeJson& model) {
  // Older files leave the type out.
  const char* evident = "WordPiece";
  if (model.contains("merges")) evident = "BPE";
  if (model.contains("unk_id")) evident = "Unigram";
  std::string type = model.value("type", evident);
  if (type != "BPE" && type != "WordPiece" && type != "Unigram")
    throw InputError("only WordPiece, byte-level BPE and Unigram are supported, not {}", type);
  return type;
}

std::unique_ptr<Tokenizer> load_main_file(const fs::path& file) {
  if (file.filename() == "vocab.json" || file.filename() == "merges.txt") {
    const fs::path folder = file.parent_path();
    return std::make_unique<ByteLevelBpe>(
        load_byte_level_bpe(folder / "vocab.json", folder / "merges.txt"));
  }
  if (file.extension() == ".model") return std::make_unique<Unigram>(load_unigram(file));
  if (file.extension() == ".json") {
    const LargeJson content = read_large_json(file);
    if (reading(file, [&] { return is_word_tokenizer(content); }))
      return std::make_unique<WordTokenizer>(
          reading(file, [&] { return parse_word_tokenizer(content); }));
    const std::string algorithm = reading(file, [&] { return algorithm_of(content.at("model")); });
    if (algorithm == "BPE")
      return std::make_unique<ByteLevelBpe>(load_byte_level_bpe(file, content));
    if (algorithm == "Unigram") return std::make_unique<Unigram>(load_unigram(file, content));
    return std::make_unique<WordPiece>(load_wordpiece(file, content));
  }
  return std::make_unique<WordPiece>(load_wordpiece(file));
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
  const Json config = fs::exists(file) ? read_json_object(file) : Json::object();
  Truncation truncation{.keeps_end = config.value("truncation_side", Json()) == "left"};
  if (const Json most = config.value("model_max_length", Json());
      most.is_number() && most > 2 && most <= kLongestReal)
    truncation.max_length = most.get<std::int64_t>();
  return truncation;
}

}  // namespace nlptrain::text
