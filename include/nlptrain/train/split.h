#pragma once

#include <optional>
#include <vector>
#include "nlptrain/nn/input.h"
#include "nlptrain/train/predictor.h"
#include "nlptrain/train/survey.h"

namespace nlptrain::train {

/// What a batch's targets belong to, which tells how to add filler that has none.
enum class Labelling : std::uint8_t {
  kOwn,          ///< Only the split knows, so it takes no filler.
  kOfSequences,  ///< They name the sequences that they are for, and the loss reads no others.
  kOfRows,       ///< The first has a token for each row that the last input wants.
};

/// A micro-batch, or a batch of an evaluation. A split decides what its inputs and targets are.
struct Batch {
  std::vector<nn::Input> inputs;
  std::vector<at::Tensor> targets;
  std::vector<std::int64_t> sizes;  ///< What the loss must know on the host.
  Labelling labelling = Labelling::kOwn;
  bool is_training = false;

  [[nodiscard]] Batch to(at::Device device) const;
};

/// Set in training, and new in each epoch.
using EpochKey = std::optional<RandomKey>;

/// What the example draws its randomness from.
inline std::optional<RandomKey> key_of(const EpochKey& key, std::int64_t example) {
  return key ? std::optional(key->with(example)) : std::nullopt;
}

struct LossWeights {
  double scale = 1;
  /// What the backward pass will multiply by, if anything; for losses that do not wait for it.
  at::Tensor loss_scale;
};

struct Assessment {
  double loss = 0;  ///< Summed.
  std::vector<Json> predictions;
  /// The places in the batch whose predictions `Predictor::generate` has yet to give, or add fields
  /// to.
  data::Indices to_generate;
};

/// The examples of one split, and their loss. A split may also be a `Predictor` and a `Survey`.
/// Nothing here communicates.
class Split {
 public:
  Split() = default;
  Split(const Split&) = delete;
  Split& operator=(const Split&) = delete;
  virtual ~Split() = default;

  [[nodiscard]] virtual std::int64_t size() const = 0;
  /// The tokens that the model reads for an example, which measure its cost.
  [[nodiscard]] virtual std::int64_t tokens(std::int64_t example) const = 0;
  /// How many terms the example adds to the loss.
  [[nodiscard]] virtual std::int64_t labels(std::int64_t example) const = 0;
  /// The useful matrix arithmetic of training on the example, forward and backward.
  [[nodiscard]] virtual std::int64_t flops(std::int64_t example) const = 0;
  /// Its `examples`, its `fingerprint` and any tallies, for the results.
  [[nodiscard]] virtual Json description() const = 0;

  /// The corpora that it joins, if training is to mix them by weight.
  [[nodiscard]] virtual std::vector<data::Source> mixture() const { return {}; }

  /// Reads the examples, on the host.
  [[nodiscard]] virtual Batch collate(const data::Indices& examples, const EpochKey& key) const = 0;

  /// The weighted sum of the loss terms of a batch that is on the device. It reads no examples.
  [[nodiscard]] virtual at::Tensor loss(const Batch& batch, const LossWeights& weights) const = 0;

  /// The scores that follow from the examples' summed loss, such as a perplexity.
  [[nodiscard]] virtual Json score_loss(const data::Indices& /*examples*/, double /*loss*/) const {
    return Json::object();
  }

  /// The loss and the predictions, which some tasks get from one pass. Only for a `Predictor`.
  [[nodiscard]] virtual Assessment assess(const data::Indices& examples) const;

  [[nodiscard]] std::int64_t labels_in(const data::Indices& examples) const;
  [[nodiscard]] bool has_labels() const;
  [[nodiscard]] Batch collated(const data::Indices& examples, const EpochKey& key) const;
  /// The collated examples on the process's device.
  [[nodiscard]] Batch batch_of(const data::Indices& examples, const EpochKey& key = {}) const;

  /// Null if the split is scored by its loss alone.
  [[nodiscard]] virtual const Predictor* predictor() const {
    return dynamic_cast<const Predictor*>(this);
  }
  [[nodiscard]] const Survey& survey() const;
};

}  // namespace nlptrain::train
