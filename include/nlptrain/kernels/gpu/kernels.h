#pragma once

#include <cstdint>
#include <variant>

#include "nlptrain/kernels/activation.h"
#include "nlptrain/kernels/adafactor.h"
#include "nlptrain/kernels/beams.h"
#include "nlptrain/kernels/verdict.h"

/// The arguments of the GPU's kernels. Pointers are to device memory, and matrices are dense.
/// Unless a kernel says otherwise, block r of threads works on row r. All arithmetic is in float32.
/// A thread takes `kLanes` neighbouring elements at a time. Gradients of parameters are float32,
/// and are added to in no fixed order.
namespace nlptrain::kernels::gpu {

enum class Element : std::uint8_t { kFloat32, kBfloat16, kFloat16 };

/// An absent array reads as zeros, and ignores what is written to it.
struct Array {
  void* data = nullptr;
  Element element = Element::kFloat32;
};

/// The mask of a `kernels::Dropout`.
struct Mask {
  const RandomKey* keys = nullptr;  ///< One per token. Null to keep everything.
  std::uint64_t site = 0;
  std::uint32_t threshold = 0;
  float scale = 1;
};

/// Cuts a matrix into a tile for each block.
struct Tiling {
  static constexpr int kLanes = 8;
  static constexpr int kColumns = 1024;

  std::int64_t rows = 0;
  std::int64_t width = 0;
  std::int64_t stride = 0;  ///< From one row to the next.
  std::int64_t rows_per_tile = 1;
  /// From the column sums of one row of tiles to those of the next; 0 if all add to the same.
  std::int64_t sums_stride = 0;

  [[nodiscard]] constexpr std::int64_t tiles_across() const {
    return (width + kColumns - 1) / kColumns;
  }
};

struct AddColumnSums {
  static constexpr int kLanes = Tiling::kLanes;

  Tiling tiling;
  Array input;
  Array sums;
};

struct Drop {
  static constexpr int kLanes = 4;

  std::int64_t width = 0;
  Array input;
  Array output;
  Mask mask;
};

/// As `kernels::Activate`, or given `output_grad` its gradients. The tiling is of the output.
struct Activate {
  static constexpr int kLanes = Tiling::kLanes;

  Tiling tiling;
  Array input;
  Array bias;
  Array output_grad;
  Array result;
  Array bias_grad;
  Mask mask;
  Activation form = Activation::kGelu;
};

/// As `kernels::AddNormForward`.
struct AddNormForward {
  static constexpr int kLanes = 4;

  std::int64_t width = 0;
  Array input;
  Array bias;
  Array residual;
  Array gain;
  Array shift;
  float epsilon = 0;
  bool centres = true;
  Mask mask;

  Array sum;
  Array normed;
  float* statistics = nullptr;
};

/// As `kernels::AddNormBackward`.
struct AddNormBackward {
  static constexpr int kLanes = 4;
  static constexpr int kRowsPerBlock = 8;

  std::int64_t rows = 0;
  std::int64_t width = 0;
  Array sum;
  const float* statistics = nullptr;
  Array gain;
  Array normed_grad;
  Array sum_grad;
  bool centres = true;
  Mask mask;

  Array residual_grad;
  Array input_grad;
  Array gain_grad;
  Array shift_grad;
  Array bias_grad;
  std::int64_t sums_stride = 0;  ///< Of those three from block to block; 0 if all add to the same.
};

/// As `kernels::Rotate`, on rows of `all_heads` heads.
struct Rotate {
  static constexpr int kLanes = 4;

  Array input;
  Array output;
  Array cosines;
  Array sines;
  int all_heads = 0;
  int heads = 0;
  int size = 0;
  float direction = 1;
};

/// Copies between packed rows, [tokens, parts, heads, size], and padded ones,
/// [parts, sequences, heads, length, size], whose padding is zeros. A block moves one head of one
/// part of one sequence.
struct MoveHeads {
  static constexpr int kLanes = 8;

  Array packed;
  Array padded;
  bool pads = true;                       ///< Or else it packs.
  const std::int32_t* offsets = nullptr;  ///< Of the sequences in `packed`, and of their end.
  int parts = 0;
  int sequences = 0;
  int heads = 0;
  int length = 0;
  int size = 0;
};

/// Turns padded scores, [sequences, heads, queries, keys], into attention's weights in place: bias,
/// masks, softmax and dropout. Given the weights' gradients, it turns those into the gradients of
/// the scores before scaling.
struct AttentionWeights {
  static constexpr int kLanes = 4;

  Array scores;  ///< Already scaled.
  Array grads;
  const std::int32_t* query_offsets = nullptr;
  const std::int32_t* key_offsets = nullptr;
  int heads = 0;
  int queries = 0;
  int keys = 0;
  float scale = 1;
  bool causal = false;
  int window = 0;  ///< As in an `ops::AttentionSpec`.
  Mask mask;
  /// Both optional, and [heads, 2 * bias_centre + 1], as an `ops::OffsetBias`.
  const float* bias = nullptr;
  float* bias_grad = nullptr;
  int bias_centre = 0;
};

/// All of self-attention with a bias, on packed rows, or given `output_grad` its gradients. A block
/// works on one head of one sequence, and on nothing beyond that sequence's end.
struct ShortAttention {
  static constexpr int kLanes = 8;  ///< It divides `size`.

  Array projected;
  Array output_grad;
  Array result;
  const std::int32_t* offsets = nullptr;
  float* scratch = nullptr;  ///< [blocks, 2, longest, longest]
  int heads = 0;
  int size = 0;
  int longest = 0;
  float scale = 1;
  bool causal = false;
  Mask mask;
  const float* bias = nullptr;  ///< [heads, 2 * longest + 1], as an `ops::OffsetBias`.
  float* bias_grads = nullptr;  ///< Optional. It is set, for each sequence.
};

/// As `kernels::CrossEntropy`. Columns from `classes` on are padding, whose gradient is zero, and
/// so are rows with a negative label.
struct CrossEntropy {
  static constexpr int kLanes = 8;

  std::int64_t width = 0;
  std::int64_t classes = 0;
  Array logits;
  Array bias;
  const std::int64_t* labels = nullptr;
  float smoothing = 0;
  bool with_gradient = false;  ///< Whether it replaces the logits.
  float gradient_scale = 1;
  const float* loss_scale = nullptr;  ///< Optional; multiplies the gradient too.
  float* losses = nullptr;
};

/// A stretch of the flat buffers that has one group and one decay: the work of a block or a thread.
struct Range {
  std::int64_t begin = 0;
  std::int64_t moments_begin = 0;
  std::int64_t size = 0;
  std::int32_t group = 0;
  bool decays = false;
};

struct SumSquares {
  static constexpr int kLanes = 8;

  const Range* ranges = nullptr;
  Array values;
  float* sums = nullptr;  ///< One per range.
};

/// `judge_step`, in one block.
struct JudgeStep {
  static constexpr int kLanes = 1;

  VerdictRules rules;
  const RankTotals* totals = nullptr;
  int ranks = 1;
  Verdict* verdict = nullptr;
};

/// Does nothing unless the verdict is to apply the step.
struct AdamW {
  static constexpr int kLanes = 4;

  const Range* ranges = nullptr;
  const Verdict* verdict = nullptr;
  Array values;
  Array gradients;
  Array first_moments;
  Array second_moments;
  GroupRates rates{};
  double weight_decay = 0;
  double beta1 = 0;
  double beta2 = 0;
  double epsilon = 0;
};

/// A block works on a piece.
struct AdafactorPass : kernels::AdafactorPass {
  static constexpr int kLanes = 4;
};

/// A block works on a tensor.
struct AdafactorMoments : kernels::AdafactorMoments {
  static constexpr int kLanes = 1;
};

/// Beam searches whose state is on the GPU.
struct Searches {
  SearchRules rules;
  std::byte* memory = nullptr;              ///< `Beams::bytes` for each document.
  const std::int64_t* documents = nullptr;  ///< Those that have rows in this step.
};

/// Sets what a beam may not generate to minus infinity.
struct BanTokens {
  static constexpr int kLanes = 8;

  Searches searches;
  float* log_probabilities = nullptr;
  std::int64_t width = 0;
};

/// A block takes one document's search a step on, unless it is done.
struct AdvanceBeams {
  static constexpr int kLanes = 1;

  Searches searches;
  Offers offers;
  std::int64_t* parents = nullptr;  ///< For each row of the next step, as are `tokens`.
  std::int64_t* tokens = nullptr;
  bool* are_done = nullptr;  ///< By document.
};

using Kernel =
    std::variant<AddColumnSums, Drop, Activate, AddNormForward, AddNormBackward, Rotate, MoveHeads,
                 AttentionWeights, ShortAttention, CrossEntropy, SumSquares, JudgeStep, AdamW,
                 AdafactorPass, AdafactorMoments, BanTokens, AdvanceBeams>;

struct Grid {
  std::int64_t blocks = 0;
  std::int64_t columns = 0;  ///< How many elements a block's threads share, which sets their count.
};

/// Queues the kernel on a CUDA stream. Only a CUDA build has it.
void launch_on_cuda(const Kernel& kernel, const Grid& grid, void* stream);

}  // namespace nlptrain::kernels::gpu
