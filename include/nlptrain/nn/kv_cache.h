#pragma once

#include <cstdint>
#include <span>
#include <vector>
#include "nlptrain/ops/cached_attention.h"
#include "nlptrain/ops/ops.h"

namespace nlptrain::nn {

/// The keys and values that a decoder attends to while it generates.
///
/// A step has `beams` rows for each live document. A document's beams share its source, and share
/// one list of everything that any of them has produced; a mask tells each beam which entries are
/// its ancestors. So reordering beams copies no keys.
class KvCache {
 public:
  /// For a model without a source, with one beam for each document.
  explicit KvCache(std::int64_t documents) : groups_(documents) {}

  /// `source_keys_values` has, per layer, [source tokens, kv_width]. No source may be empty.
  KvCache(const std::vector<at::Tensor>& source_keys_values, const data::Packed& sources,
          const ops::AttentionSpec& cross_attention, std::int64_t beams);

  /// Starts a step in which row r reads sequence r of `tokens` and continues row `parents[r]` of
  /// the last step, or, at first, of a step that had all documents. Documents keep their order, and
  /// those that no row continues are forgotten.
  ///
  /// With a source or a relative bias, all rows read one token, on a GPU at one position. Otherwise
  /// a row may at any time start again from position 0, with a prompt of any length. Any
  /// `device_parents` say which beam of its document each row continues.
  void advance(const std::vector<std::int64_t>& parents, const data::Packed& tokens,
               const at::Tensor& device_parents = {});

  /// Moves the first `count` documents of `waiting`, which have taken no step, behind these. On a
  /// GPU, those with a source move only all together.
  void admit(KvCache& waiting, std::int64_t count);

  [[nodiscard]] std::int64_t documents() const;

  /// Stores the keys and values of `projected`, and attends with its queries.
  at::Tensor attend_to_self(std::size_t layer, const ops::AttentionSpec& spec,
                            const at::Tensor& projected);

  [[nodiscard]] at::Tensor attend_to_source(std::size_t layer, const ops::AttentionSpec& spec,
                                            const at::Tensor& queries) const;

 private:
  // Documents whose keys are one tensor. On a CPU each is alone, so that nothing is padded; on a
  // GPU all with a source are together, so that few kernels are launched. Keys and values are
  // [2, documents, kv_heads, entries, head size], per layer. Masks are 0 or minus infinity.
  struct Group {
    std::int64_t documents = 1;
    std::int64_t position = 0;  // Of this step's first token.
    std::int64_t tokens = 1;    // That a row reads in this step.
    std::vector<at::Tensor> source;
    std::vector<at::Tensor> produced;  // Has room for more steps than were taken.
    at::Tensor padding;                // [documents, 1, 1, entries]; undefined for one document.
    at::Tensor ancestry;               // [rows, entries]; undefined for one beam.

    [[nodiscard]] std::int64_t first_visible(const ops::AttentionSpec& spec) const {
      return spec.window > 0 ? std::max<std::int64_t>(position + 1 - spec.window, 0) : 0;
    }
  };

  [[nodiscard]] Group make_group(const std::vector<at::Tensor>& source_keys_values,
                                 std::span<const std::int64_t> offsets,
                                 const ops::AttentionSpec& spec) const;
  void continue_rows(Group& group, const std::vector<std::int64_t>& parents,
                     const at::Tensor& device_parents) const;
  void store(Group& group, std::size_t layer, const at::Tensor& by_head) const;
  [[nodiscard]] ops::CachedKeys visible(const Group& group, std::size_t layer,
                                        const ops::AttentionSpec& spec) const;
  at::Tensor entry_bias(const ops::AttentionSpec& spec);

  std::int64_t beams_ = 1;
  std::vector<Group> groups_;
  // Layers share a table, so a step spells it out once.
  at::Tensor bias_table_;
  at::Tensor entry_bias_;  // [heads, 1, entries], for the document that has come furthest.
};

}  // namespace nlptrain::nn
