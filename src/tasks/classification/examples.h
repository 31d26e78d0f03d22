#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "nlptrain/data/preparation.h"
#include "nlptrain/data/profile.h"
#include "nlptrain/data/sampler.h"
#include "problem.h"

namespace nlptrain::tasks::classification {

/// All that is known of an example besides its tokens. It is cached as it lies in memory.
struct Facts {
  double target = 0;     ///< A class's position or a number, or 0 for a list; NaN for no label.
  std::int32_t row = 0;  ///< Among the split's rows, skipped ones included.
  std::int32_t first_segment = 0;  ///< How many tokens it has.
  std::int32_t is_truncated = 0;
  std::int32_t is_empty = 0;
  std::int32_t tokens = 0;  ///< Without the framing.
  std::int32_t unknown_tokens = 0;
};

/// The examples of a split's files, or some of them, in the files' order.
class Examples {
 public:
  /// `recipe` is all that decided the tokens, besides the files.
  Examples(data::PreparedSplit prepared, std::string recipe);

  /// Takes them as unlabelled if all their lists are empty, as exports hide a test split's.
  void hide_empty_lists();

  [[nodiscard]] std::int64_t size() const { return std::ssize(chosen_); }
  /// The example's place among all those of the files.
  [[nodiscard]] std::int64_t origin(std::int64_t example) const { return chosen_.at(example); }
  [[nodiscard]] const Facts& facts(std::int64_t example) const {
    return all_->facts[origin(example)];
  }
  [[nodiscard]] bool has_label(std::int64_t example) const;
  [[nodiscard]] std::int64_t length(std::int64_t example) const;
  [[nodiscard]] text::TokenIds ids(std::int64_t example) const;
  /// Where labels are lists: the positions of its classes, or its numbers.
  [[nodiscard]] std::vector<float> listed(std::int64_t example) const;
  /// Only of the input of `nlptrain predict`.
  [[nodiscard]] std::string kept_cells(std::int64_t example) const;

  /// `examples`, `fingerprint` and the tallies.
  [[nodiscard]] Json description() const;
  /// Of each example's tokens.
  void digest(const data::DigestConsumer& consume) const;
  /// Equal for files whose examples have equal tokens.
  [[nodiscard]] std::string token_fingerprint() const;

  /// The examples to train on, and about `fraction` of each class to validate on. The choice
  /// follows from the rows alone, so that runs with different seeds can be compared.
  [[nodiscard]] std::pair<Examples, Examples> carve(double fraction, bool by_class) const;

 private:
  struct Stored {
    data::PreparedSplit prepared;
    std::string recipe;
    std::vector<Facts> facts;
  };

  std::shared_ptr<const Stored> all_;
  data::Indices chosen_;
  bool hides_labels_ = false;
};

/// How texts become a model's input.
struct Encoding {
  const text::Tokenizer& tokenizer;
  std::int64_t max_length = 0;
};

/// Reads and tokenises a split, or finds it in the cache. Collective.
Examples prepare_examples(const Context& context, const Problem& problem, const SplitFiles& files,
                          const DataConfig& config, const Encoding& encoding);

/// The examples of the context's `SyntheticPlan`. Collective.
Examples make_up_examples(const Context& context, const Labels& labels, const Encoding& encoding);

/// Logs the tallies, with warnings for those that call for a look at the data.
void log_examples(const std::string& name, const Examples& examples, std::int64_t max_length);

}  // namespace nlptrain::tasks::classification
