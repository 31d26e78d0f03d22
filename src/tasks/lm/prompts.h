#pragma once

#include <functional>
#include <string>

#include "nlptrain/data/preparation.h"
#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/lm/config.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::lm {

/// The input of `nlptrain predict`: a text a line or a record.
class PromptSplit : public train::Split {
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
  /// Throws, since prompts have no labels.
  [[nodiscard]] at::Tensor loss(const data::Indices& examples,
                                const train::LossRequest& request) const final;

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

}  // namespace nlptrain::tasks::lm
