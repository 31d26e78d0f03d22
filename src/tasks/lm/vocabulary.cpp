#include "vocabulary.h"

#include <set>
#include <unordered_set>

#include "../synthetic.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/records/text_reader.h"
#include "nlptrain/text/spaced_words.h"
#include "nlptrain/text/tokenizer_files.h"
#include "nlptrain/text/word_tokenizer.h"

namespace nlptrain::tasks::lm {
namespace {

const char* name_of(TokenKind kind) {
  return kTokenKindNames.at(static_cast<std::size_t>(kind));
}

TokenKind kind_of(const text::Tokenizer& tokenizer) {
  const text::Algorithm algorithm = tokenizer.algorithm();
  if (algorithm == text::Algorithm::kWordPiece) return TokenKind::kWordPiece;
  if (algorithm == text::Algorithm::kUnigram) return TokenKind::kSentencePiece;
  return algorithm == text::Algorithm::kWordLevel ? TokenKind::kWords : TokenKind::kBpe;
}

void settle_kind(TokenKind actual, const char* source, TokenKind& asked) {
  if (asked != TokenKind::kAuto && asked != actual)
    throw InputError("data.tokens: it is {}, but {} has {}", name_of(asked), source,
                     name_of(actual));
  asked = actual;
}

// Codes have no fixed name. A WordPiece vocabulary, the other file that is not JSON, has no spaces.
bool is_codes_file(const fs::path& path) {
  if (fs::is_directory(path) || io::extension_of(path) == ".json" ||
      path.filename() == "merges.txt")
    return false;
  std::string line;
  return records::TextReader(path).read_line(line) &&
         trim(line).find(' ') != std::string_view::npos;
}

// The codes that `path` is, or that a folder holds under one of their usual names; empty if none.
fs::path find_codes(const fs::path& path) {
  if (!fs::is_directory(path)) return is_codes_file(path) ? path : fs::path();
  for (const char* name : {"tokenizer.json", "vocab.json"}) {
    if (fs::exists(path / name)) return {};
  }
  std::set<fs::path> found;
  for (const fs::path& file : fs::directory_iterator(path)) {
    const std::string name = ascii_lowercase(file.filename().string());
    if (name.find("codes") != std::string::npos || name.starts_with("bpe.")) found.insert(file);
  }
  if (found.size() > 1)
    throw InputError("data.tokenizer: {} has several files of codes; name one", path.string());
  return found.empty() ? fs::path() : *found.begin();
}

// Collects tokens in order, each once. A masked model gets the markers that classifiers and
// summarisers need, so that it can be fine-tuned.
class VocabularyBuilder {
 public:
  explicit VocabularyBuilder(const Config& config) {
    definition_.lowercase = config.data.lowercase.value_or(false);
    using Names = std::vector<std::string>;
    for (const std::string& token : config.objective == Objective::kMasked
                                        ? Names{"[PAD]", text::kUnknownWord, "[CLS]", "[SEP]",
                                                "[MASK]", "[unused0]", "[unused1]", "[unused2]"}
                                        : Names{text::kUnknownWord, "<eos>"}) {
      add(token);
      definition_.added.push_back({.content = token});
    }
  }

  void add(const std::string& token) {
    if (known_.insert(token).second) definition_.tokens.push_back(token);
  }
  [[nodiscard]] std::int64_t ordinary_tokens() const {
    return std::ssize(known_) - std::ssize(definition_.added);
  }

  std::shared_ptr<const text::Tokenizer> finish(text::MergeRules merges = {}) {
    for (const auto& [left, right] : merges) {
      for (const std::string& token : {left, right, left + right}) add(token);
    }
    definition_.merges = std::move(merges);
    return std::make_shared<text::WordTokenizer>(std::move(definition_));
  }

 private:
  text::WordTokenizerDefinition definition_;
  std::unordered_set<std::string> known_;
};

std::shared_ptr<const text::Tokenizer> build_from_words(const Context& context, Config& config) {
  DataConfig& data = config.data;
  if (data.tokens == TokenKind::kAuto) data.tokens = TokenKind::kWords;
  if (data.tokens != TokenKind::kWords && data.tokens != TokenKind::kChars)
    throw InputError("data.tokenizer: missing; {} tokens need their vocabulary",
                     name_of(data.tokens));
  data.lowercase = data.lowercase.value_or(true);
  VocabularyBuilder builder(config);
  for (const std::string& word : training_words(context, data, /*characters=*/false)) {
    if (data.max_vocabulary == 0 || builder.ordinary_tokens() < data.max_vocabulary)
      builder.add(word);
  }
  return builder.finish();
}

// For synthetic data, where the vocabulary would have come from the training split.
std::shared_ptr<const text::Tokenizer> stand_in(const Context& context, const DataConfig& data) {
  SyntheticPlan& plan = *context.synthetic;
  if (!plan.vocabulary && data.max_vocabulary > 0) plan.vocabulary = data.max_vocabulary;
  return stand_in_tokenizer(plan);
}

// The vocabulary is all that the codes can make of the training split's characters.
std::shared_ptr<const text::Tokenizer> build_from_codes(const Context& context,
                                                        const fs::path& codes, Config& config) {
  settle_kind(TokenKind::kBpe, "data.tokenizer", config.data.tokens);
  if (context.synthetic != nullptr) return stand_in(context, config.data);
  text::MergeRules merges;
  comm::on_all(context.ranks, [&] { merges = text::read_bpe_codes(codes); });
  VocabularyBuilder builder(config);
  for (const std::string& character : training_words(context, config.data, /*characters=*/true)) {
    builder.add(character);
    builder.add(character + text::kWordEnd);
  }
  return builder.finish(std::move(merges));
}

void refuse_word_settings(const DataConfig& data, bool has_codes) {
  if (data.min_count > 1 || data.max_vocabulary > 0) {
    throw InputError("{}: it is for words and chars, and data.tokenizer has its own vocabulary",
                     data.min_count > 1 ? "data.min_count" : "data.max_vocabulary");
  }
  if (data.lowercase && !has_codes)
    throw InputError("data.lowercase: data.tokenizer decides that; leave it out");
}

}  // namespace

std::shared_ptr<const text::Tokenizer> make_tokenizer(const Context& context, Config& config) {
  if (config.data.tokens == TokenKind::kChars && config.objective == Objective::kMasked) {
    throw InputError(
        "data.tokens: chars cannot be used with the masked objective, because BERT's "
        "architecture has no character input; use words");
  }
  if (uses_stand_in(context, config.model)) return stand_in(context, config.data);
  std::shared_ptr<const text::Tokenizer> tokenizer;
  if (config.model.tokenizer.empty()) {
    tokenizer = build_from_words(context, config);
  } else {
    const fs::path path = locate_tokenizer(context, config.model.tokenizer);
    const fs::path codes = comm::from_root(context.ranks, [&] { return find_codes(path); });
    refuse_word_settings(config.data, !codes.empty());
    if (codes.empty()) {
      comm::on_all(context.ranks, [&] { tokenizer = text::load_tokenizer(path); });
      const TokenKind kind = kind_of(*tokenizer);
      if (kind != TokenKind::kWords || config.data.tokens != TokenKind::kChars)
        settle_kind(kind, "data.tokenizer", config.data.tokens);
    } else {
      tokenizer = build_from_codes(context, codes, config);
    }
  }
  log::info("a vocabulary of {} ({})", tokenizer->size(), name_of(config.data.tokens));
  return tokenizer;
}

void adopt_tokenizer(const Context& context, const ModelFolder& model, Config& config) {
  const bool spells = models::find_family(model.stored)->reads_spellings;
  if (uses_stand_in(context, config.model)) {
    if (spells) config.data.tokens = TokenKind::kChars;
    return;
  }
  settle_kind(spells ? TokenKind::kChars : kind_of(*model.tokenizer), "model.pretrained",
              config.data.tokens);
  const auto* words = dynamic_cast<const text::WordTokenizer*>(model.tokenizer.get());
  if (config.data.lowercase &&
      (words == nullptr || *config.data.lowercase != words->definition().lowercase))
    throw InputError("data.lowercase: model.pretrained decides that; leave it out");
  if (config.model.tokenizer.empty()) return;
  const fs::path path = locate_tokenizer(context, config.model.tokenizer);
  comm::on_root(context.ranks, [&] {
    const fs::path codes = find_codes(path);
    const bool is_same =
        codes.empty()
            ? text::load_tokenizer(path)->fingerprint() == model.tokenizer->fingerprint()
            : words != nullptr && text::read_bpe_codes(codes) == words->definition().merges;
    if (!is_same) refuse_other_tokenizer();
  });
}

}  // namespace nlptrain::tasks::lm
