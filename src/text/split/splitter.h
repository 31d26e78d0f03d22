#pragma once

#include <functional>
#include <vector>

#include "../aligned_text.h"
#include "../definition.h"

namespace nlptrain::text {

/// Is given each word, which is never empty, and returns false to stop.
using WordConsumer = std::function<bool(const AlignedText&)>;

/// The `pre_tokenizer` of a `tokenizer.json`.
class Splitter {
 public:
  /// Cuts or rewrites a text that is not empty. Returns false if the consumer did.
  using Stage = std::function<bool(const AlignedText&, const WordConsumer&)>;

  explicit Splitter(const Steps& steps);

  /// A consumer of whole texts that hands their words to `consume`. It refers to this splitter.
  [[nodiscard]] WordConsumer feeding(WordConsumer consume) const;
  /// Whether the words depend on where in the original a text lies.
  [[nodiscard]] bool needs_origins() const { return needs_origins_; }

 private:
  void add(const LargeJson& step);
  void add_byte_level(const LargeJson& step);
  void add_metaspace(const LargeJson& step);

  std::vector<Stage> stages_;
  bool needs_origins_ = false;
};

enum class PrependScheme : std::uint8_t { kAlways, kFirst, kNever };

/// Which texts a `Metaspace` step puts its mark before.
PrependScheme prepend_scheme_of(const LargeJson& step);
/// A value that must be one character.
std::string character_at(const LargeJson& step, std::string_view key);

}  // namespace nlptrain::text
