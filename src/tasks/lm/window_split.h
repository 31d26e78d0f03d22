#pragma once

#include "nlptrain/data/windows.h"
#include "nlptrain/train/task.h"
#include "text_stream.h"

namespace nlptrain::tasks::lm {

/// How a split is cut. Lengths count all that the model reads.
struct WindowPlan {
  std::int64_t length = 0;
  std::int64_t stride = 0;
  std::int64_t limit = 0;  ///< 0 for all windows.
};

/// A stream whose examples are windows, scored by perplexity.
class WindowSplit : public train::Split {
 public:
  [[nodiscard]] std::int64_t size() const final;
  [[nodiscard]] Json description() const final;
  [[nodiscard]] train::Profile profile() const final;
  void digest_inputs(const data::DigestConsumer& consume) const final;
  [[nodiscard]] Json baseline() const final;
  [[nodiscard]] bool makes_predictions() const final { return false; }
  [[nodiscard]] Json score_loss(const data::Indices& examples, double loss) const final;

 protected:
  /// `windows` cover the stream from token `skipped` on.
  WindowSplit(TextStream stream, const WindowPlan& plan, const data::Windows& windows,
              std::int64_t skipped)
      : stream_(std::move(stream)), plan_(plan), windows_(windows), skipped_(skipped) {}

  [[nodiscard]] const TextStream& stream() const { return stream_; }
  /// In the stream's own positions.
  [[nodiscard]] data::Window window(std::int64_t example) const;

 private:
  // The tokens of all the windows, in blocks that each repeat `overlap` of the one before.
  void read_blocks(std::int64_t overlap,
                   const std::function<void(const text::TokenIds&)>& consume) const;

  TextStream stream_;
  WindowPlan plan_;
  data::Windows windows_;
  std::int64_t skipped_;
};

}  // namespace nlptrain::tasks::lm
