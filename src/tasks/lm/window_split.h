#pragma once

#include "nlptrain/data/masking.h"
#include "nlptrain/data/windows.h"
#include "nlptrain/models/language_model.h"
#include "nlptrain/train/split.h"
#include "text_stream.h"

namespace nlptrain::tasks::lm {

/// How a split is cut. Lengths count all that the model reads.
struct WindowPlan {
  std::int64_t length = 0;
  std::int64_t stride = 0;
  std::int64_t limit = 0;       ///< Of each corpus; 0 for all windows.
  std::vector<double> weights;  ///< None, or one for each corpus.
};

/// Streams whose examples are windows, scored by perplexity. No window spans two of them.
class WindowSplit : public train::Split, public train::Survey {
 public:
  [[nodiscard]] std::int64_t size() const final;
  [[nodiscard]] Json description() const final;
  [[nodiscard]] std::vector<data::Source> mixture() const final;
  [[nodiscard]] train::Profile profile() const final;
  void digest_inputs(const data::DigestConsumer& consume) const final;
  [[nodiscard]] Json baseline() const final;
  [[nodiscard]] bool has_samples() const final { return true; }
  [[nodiscard]] Json samples(std::int64_t count, const std::vector<Json>& predictions) const final;
  [[nodiscard]] std::int64_t flops(std::int64_t example) const final {
    return model_.flops(tokens(example), labels(example));
  }
  /// Of a batch with one input, whose rows have the tokens of its one target.
  [[nodiscard]] at::Tensor loss(const train::Batch& batch,
                                const train::LossWeights& weights) const final;
  [[nodiscard]] Json score_loss(const data::Indices& examples, double loss) const final;

 protected:
  /// Windows like `shape` cover each stream from token `skipped` on.
  WindowSplit(const models::LanguageModel& model, std::vector<TextStream> streams, WindowPlan plan,
              const data::Windows& shape, std::int64_t skipped);

  [[nodiscard]] const models::LanguageModel& model() const { return model_; }
  [[nodiscard]] const TextStream& stream(std::int64_t example) const {
    return corpus_of(example).stream;
  }
  /// In the stream's own positions.
  [[nodiscard]] data::Window window(std::int64_t example) const;

 private:
  struct Corpus {
    TextStream stream;
    data::Windows windows;
    std::int64_t first = 0;  // Of its examples.
    std::int64_t end = 0;
  };

  // The `prompt`, `prediction` and `reference` of the start of a window.
  [[nodiscard]] virtual Json sample(std::int64_t example) const = 0;
  [[nodiscard]] const Corpus& corpus_of(std::int64_t example) const;
  // The tokens of all the windows, in blocks that each repeat `overlap` of the one before.
  void read_blocks(std::int64_t overlap,
                   const std::function<void(const text::TokenIds&)>& consume) const;

  const models::LanguageModel& model_;
  std::vector<Corpus> corpora_;
  WindowPlan plan_;
  std::int64_t skipped_;
};

// The model and the tokenizer must outlive these.
std::unique_ptr<train::Split> make_causal_split(const models::LanguageModel& model,
                                                std::vector<TextStream> streams,
                                                const WindowPlan& plan);
std::unique_ptr<train::Split> make_masked_split(const models::LanguageModel& model,
                                                std::vector<TextStream> streams,
                                                const WindowPlan& plan,
                                                const data::Masking& masking,
                                                const text::Framing& framing);

}  // namespace nlptrain::tasks::lm
