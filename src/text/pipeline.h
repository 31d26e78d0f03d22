#pragma once

#include "added_tokens.h"
#include "decoder.h"
#include "model.h"
#include "normalise/normaliser.h"
#include "split/splitter.h"

namespace nlptrain::text {

/// A definition made ready to run. Its parts refer to each other, so it does not move.
class Pipeline {
 public:
  explicit Pipeline(Definition definition);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  /// Appends the text's tokens, to the end of the first word that leaves `ids` past `limit`.
  /// The time that this takes depends on `limit`, and not on how much text is left over.
  void append(std::string_view text, bool with_special, std::size_t limit, TokenIds& ids) const;
  /// Appends all the text's tokens, and their offsets.
  void append(std::string_view text, Encoding& encoding) const;

  [[nodiscard]] const Definition& definition() const { return definition_; }
  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }
  [[nodiscard]] const Normaliser& normaliser() const { return normaliser_; }
  [[nodiscard]] const Decoder& decoder() const { return decoder_; }

 private:
  using AddedConsumer = std::function<bool(TokenId, const AlignedText&)>;

  [[nodiscard]] AddedTokenFinder finder_for(bool normalised) const;
  void run(const AlignedText& text, bool with_special, const AddedConsumer& take_added,
           WordConsumer take_word) const;
  bool append_with_margin(std::string_view text, bool with_special, std::size_t limit,
                          std::size_t margin, TokenIds& ids) const;

  Definition definition_;
  Vocabulary vocabulary_;
  Normaliser normaliser_;
  AddedTokenFinder original_tokens_;
  AddedTokenFinder normalised_tokens_;
  Splitter splitter_;
  Model model_;
  Decoder decoder_;
};

}  // namespace nlptrain::text
