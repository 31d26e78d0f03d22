#pragma once

#include <span>
#include <vector>

#include "model.h"
#include "nlptrain/data/preparation.h"
#include "nlptrain/train/split.h"

namespace nlptrain::tasks::token_level {

/// Tokens [begin, end) of a text. Each token is owned by one window, which has it farthest from an
/// edge.
struct Window {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t first_owned = 0;
  std::int64_t end_owned = 0;
};

/// Windows of up to `room` tokens that share `stride`, or three quarters of the room if that is
/// less. An empty text has one.
std::vector<Window> windows_over(std::int64_t tokens, std::int64_t room, std::int64_t stride);

/// Packs windows into a batch's inputs.
class WindowPacker {
 public:
  WindowPacker(const TokenModel& model, const train::EpochKey& key) : model_(model), key_(key) {}

  /// Frames `text`, after any `question`. `number` is the window's in the split. Returns the row of
  /// the text's first token among the batch's logits.
  std::int64_t add(const text::TokenIds* question, std::span<const text::TokenId> text,
                   std::int64_t number);
  /// The rows so far.
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::vector<nn::Input> finish();

 private:
  void close_input();

  const TokenModel& model_;
  train::EpochKey key_;
  std::shared_ptr<data::Packed> packed_ = std::make_shared<data::Packed>();
  std::vector<std::int64_t> segments_;
  std::vector<nn::Input> inputs_;
  std::int64_t rows_ = 0;
};

/// A cached split whose texts go through the model in windows. For training, each window is an
/// example, so that no text is too long for a step. Otherwise an example is a whole text.
class WindowSplit : public train::Split, public train::Predictor, public train::Survey {
 public:
  [[nodiscard]] std::int64_t size() const final {
    return is_by_window_ ? std::ssize(sizes_) : cache().size();
  }
  [[nodiscard]] std::int64_t tokens(std::int64_t example) const final;
  [[nodiscard]] std::int64_t labels(std::int64_t example) const final;
  [[nodiscard]] std::int64_t flops(std::int64_t example) const final;
  [[nodiscard]] Json description() const final;

  [[nodiscard]] train::Batch collate(const data::Indices& examples,
                                     const train::EpochKey& key) const final;
  [[nodiscard]] at::Tensor loss(const train::Batch& batch,
                                const train::LossWeights& weights) const final;
  [[nodiscard]] train::Assessment assess(const data::Indices& examples) const final;
  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const final;
  [[nodiscard]] const train::Predictor* predictor() const final {
    return is_by_window_ ? nullptr : this;
  }

 protected:
  struct WindowSize {
    std::int32_t tokens = 0;  ///< With the framing.
    std::int32_t labels = 0;
  };

  /// Windows [first, end) of a text, of which the first has `number` in the split.
  struct Part {
    std::int64_t text = 0;
    std::int64_t first = 0;
    std::int64_t end = 0;
    std::int64_t number = 0;
  };

  WindowSplit(const TokenModel& model, data::PreparedSplit prepared, bool is_by_window)
      : model_(model), prepared_(std::move(prepared)), is_by_window_(is_by_window) {}

  /// A subclass's constructor calls it for each text in turn.
  void add_text(const std::vector<WindowSize>& windows);

  [[nodiscard]] const data::TokenCache& cache() const { return prepared_.examples; }
  [[nodiscard]] const TokenModel& model() const { return model_; }
  [[nodiscard]] Json lengths_in(std::size_t column) const;

 private:
  /// Adds the parts' windows to `packer`, and gives a batch that lacks only its inputs.
  [[nodiscard]] virtual train::Batch collate_parts(const std::vector<Part>& parts,
                                                   WindowPacker& packer) const = 0;
  /// Summed.
  [[nodiscard]] virtual at::Tensor loss_of(const at::Tensor& logits,
                                           const train::Batch& batch) const = 0;
  /// The predictions for whole texts, from the finite logits of their windows, on the host.
  [[nodiscard]] virtual std::vector<Json> decode(const data::Indices& texts,
                                                 const at::Tensor& logits) const = 0;

  [[nodiscard]] std::span<const WindowSize> sizes_of(std::int64_t example) const;

  const TokenModel& model_;
  data::PreparedSplit prepared_;
  bool is_by_window_;
  std::vector<WindowSize> sizes_;
  std::vector<std::int64_t> first_windows_{0};  // Of each text, and then the count.
};

}  // namespace nlptrain::tasks::token_level
