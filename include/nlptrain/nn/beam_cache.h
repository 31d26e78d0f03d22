#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "nlptrain/nn/blocks.h"

namespace nlptrain::nn {

/// The keys and values that a decoder attends to during beam search.
///
/// A step has `beams` rows for each live document. A document's beams share its source, and share
/// one list of everything that any of them has produced; a mask tells each beam which entries are
/// its ancestors. So reordering beams copies no keys.
class BeamCache {
 public:
  /// `source_keys_values` has, per layer, [source tokens, 2 * width]. No source may be empty.
  /// Both attentions have the heads and scaling of `self_attention`; the bias is its own.
  BeamCache(const std::vector<at::Tensor>& source_keys_values, const data::Packed& source,
            const AttentionOutput& self_attention, std::int64_t beams);

  /// Starts a step. Row r continues row `parents[r]` of the last step, or, at first, of a step that
  /// had all documents. Documents keep their order, and those that no row continues are forgotten.
  void advance(const std::vector<std::int64_t>& parents);

  /// How many steps came before this one.
  [[nodiscard]] std::int64_t position() const { return steps_ - 1; }

  /// Stores the keys and values of `projected`, [rows, 3 * width], and attends with its queries.
  at::Tensor attend_to_self(std::size_t layer, const at::Tensor& projected);
  [[nodiscard]] at::Tensor attend_to_source(std::size_t layer, const at::Tensor& queries) const;

 private:
  // Documents whose keys are one tensor. On a CPU each is alone, so that nothing is padded; on a
  // GPU all are together, so that few kernels are launched. Keys and values are
  // [2, documents, heads, entries, head size], per layer. Masks are 0 or minus infinity.
  struct Group {
    std::vector<at::Tensor> source;
    std::vector<at::Tensor> produced;  // Has room for more steps than were taken.
    at::Tensor padding;                // [documents, 1, 1, entries]; undefined for one document.
    at::Tensor ancestry;               // [rows, entries]

    [[nodiscard]] std::int64_t rows() const { return ancestry.size(0); }
  };

  [[nodiscard]] Group make_group(const std::vector<at::Tensor>& source_keys_values,
                                 std::span<const std::int64_t> offsets) const;
  void continue_rows(Group& group, const std::vector<std::int64_t>& parents) const;
  [[nodiscard]] at::Tensor by_head(const at::Tensor& keys_values, std::int64_t documents) const;

  std::int64_t heads_;
  bool scales_;
  ops::RelativeBias bias_;
  at::Tensor entry_bias_;  // This step's, [heads, 1, entries]; undefined without a bias.
  std::int64_t beams_;
  std::int64_t steps_ = 0;
  std::vector<Group> groups_;
};

}  // namespace nlptrain::nn
