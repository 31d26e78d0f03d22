#pragma once

#include <functional>
#include <string>

#include "nlptrain/models/language_model.h"
#include "nlptrain/train/split.h"
#include "text_stream.h"

namespace nlptrain::tasks::lm {

/// The input of `nlptrain predict`: a text a line or a record.
class PromptSplit : public train::Split, public train::Predictor {
 public:
  [[nodiscard]] std::int64_t size() const final { return prepared_.examples.size(); }
  [[nodiscard]] std::int64_t tokens(std::int64_t example) const final {
    return prepared_.examples.token_count(0, example);
  }
  [[nodiscard]] std::int64_t labels(std::int64_t /*example*/) const final { return 0; }
  [[nodiscard]] std::int64_t flops(std::int64_t /*example*/) const final { return 0; }
  [[nodiscard]] Json description() const final { return {{"examples", size()}}; }
  [[nodiscard]] std::string kept_cells(std::int64_t example) const final {
    return prepared_.examples.text(1, example);
  }
  /// Prompts have no labels, so no batch and no loss.
  [[nodiscard]] train::Batch collate(const data::Indices& /*examples*/,
                                     const train::EpochKey& /*key*/) const final {
    return {};
  }
  [[nodiscard]] at::Tensor loss(const train::Batch& /*batch*/,
                                const train::LossWeights& /*weights*/) const final {
    throw Error("prompts have no loss");
  }

 protected:
  /// Gives a text's ids. It may tally, and throw an InputError, which gets the file and line.
  using Encode = std::function<text::TokenIds(const std::string&, data::Counts&)>;

  /// Reads `config.test`. Collective.
  PromptSplit(const Context& context, const DataConfig& config, const text::Tokenizer& tokenizer,
              const Encode& encode);

  [[nodiscard]] text::TokenIds ids(std::int64_t example) const {
    return prepared_.examples.tokens(0, example);
  }
  [[nodiscard]] std::string prompt(std::int64_t example) const {
    return prepared_.examples.text(0, example);
  }
  [[nodiscard]] data::Counts counts() const { return prepared_.examples.counts(); }

 private:
  static data::PreparedSplit prepare(const Context& context, const DataConfig& config,
                                     const text::Tokenizer& tokenizer, const Encode& encode);

  data::PreparedSplit prepared_;
};

/// For a causal model. A prediction is the text that it adds. Collective.
std::unique_ptr<train::Split> make_continuations(const Context& context, const Config& config,
                                                 const models::LanguageModel& model,
                                                 const Encoding& encoding, std::int64_t window);
/// For a masked model. A prediction lists the likeliest tokens for each mask. `tokenizer` must
/// outlive the split. Collective.
std::unique_ptr<train::Split> make_fillings(const Context& context, const DataConfig& config,
                                            const models::LanguageModel& model,
                                            const text::Tokenizer& tokenizer, text::TokenId mask,
                                            std::int64_t window);

}  // namespace nlptrain::tasks::lm
