#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config.h"
#include "nlptrain/data/corpus.h"
#include "nlptrain/data/preparation.h"
#include "nlptrain/tasks/context.h"

namespace nlptrain::tasks::lm {

/// How text becomes a model's tokens.
struct Encoding {
  std::shared_ptr<const text::Tokenizer> tokenizer;
  /// Takes the place of each line break. Without one, the text is tokenised as it stands.
  std::optional<text::TokenId> line_end;
  /// A line end comes first, so that a causal model can predict the first word too.
  bool starts_with_line_end = false;
  /// Follows each record. A masked model has none, and gets a line break if it `ends_records`.
  std::optional<text::TokenId> record_end;
  text::TokenIds record_start;  ///< Before a text, as the `<s>` that a Llama expects.
  bool ends_records = false;
  bool is_causal = false;
  bool keeps_spellings = false;  ///< Of unknown words, for a model that reads characters.
};

struct Tokens {
  text::TokenIds ids;
  std::vector<std::string> spellings;  ///< One per token, or none if they are not kept.
};

/// The tokens of a text that begins a stream.
Tokens encode_beginning(const std::string& text, const Encoding& encoding);

/// A corpus's tokens end to end, read from the cache as they are needed.
class TextStream {
 public:
  TextStream(data::PreparedSplit prepared, Encoding encoding);

  /// The stream without the last `fraction` of its tokens, and those.
  [[nodiscard]] std::pair<TextStream, TextStream> carve(double fraction) const;

  [[nodiscard]] const text::Tokenizer& tokenizer() const { return *encoding_.tokenizer; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] text::TokenIds ids(std::int64_t begin, std::int64_t end) const;
  /// None if they are not kept.
  [[nodiscard]] std::vector<std::string> spellings(std::int64_t begin, std::int64_t end) const;
  /// How many words and line breaks end among the tokens. Words are what white space separates.
  [[nodiscard]] std::int64_t words(std::int64_t begin, std::int64_t end) const;

  /// `fingerprint`, and the tallies of the whole text.
  [[nodiscard]] Json description() const;

 private:
  std::shared_ptr<const data::TokenCache> passages_;
  Encoding encoding_;
  std::string fingerprint_;
  std::int64_t first_ = 0;  // Among the cache's tokens.
  std::int64_t size_ = 0;
  std::int64_t unknown_tokens_ = 0;
};

data::CorpusLayout layout_of(const Context& context, const DataConfig& config,
                             bool completes_lines);

/// Reads and tokenises the split `name` from `pattern`, or finds it in the cache. Collective.
TextStream prepare_stream(const Context& context, const std::string& name,
                          const std::string& pattern, const DataConfig& config,
                          const Encoding& encoding);

/// Text that fills at least as many windows as the context's `SyntheticPlan` has examples.
/// Collective.
TextStream make_up_stream(const Context& context, std::int64_t window, const Encoding& encoding);

}  // namespace nlptrain::tasks::lm
