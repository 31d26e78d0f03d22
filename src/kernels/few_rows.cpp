#include "nlptrain/kernels/few_rows.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/few_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {
namespace {

// A vector's lanes are rows of the input. A tile of outputs by rows stays in registers.
constexpr int kTileOutputs = 6;
constexpr int kPanelVectors = HWY_REGISTERS >= 32 ? 4 : 2;
constexpr std::int64_t kPanelRows = kPanelVectors * kLanes;
constexpr std::int64_t kLineFloats = 16;

// The rows from `first` on, as [depth, width].
struct Panel {
  Panel(const FewRows& input, std::int64_t first)
      : data(input.packed + first * input.depth),
        rows(std::min(kPanelRows, input.rows - first)),
        width((rows + kLanes - 1) / kLanes * kLanes),
        depth(input.depth) {}

  float* data;
  std::int64_t rows;
  std::int64_t width;
  std::int64_t depth;
};

void pack(const FewRows& input, ConstMatrix values, std::int64_t begin, std::int64_t end) {
  for (std::int64_t first = 0; first < input.rows; first += kPanelRows) {
    const Panel panel(input, first);
    std::fill(panel.data + begin * panel.width, panel.data + end * panel.width, 0.0F);
    for (std::int64_t row = 0; row < panel.rows; ++row) {
      const float* own = values.row(first + row);
      for (std::int64_t k = begin; k < end; ++k) panel.data[k * panel.width + row] = own[k];
    }
  }
}

// Leaves [kOutputs, kPanelRows] in `sums`.
template <int kOutputs, int kVectors>
HWY_NOINLINE void multiply_by_panel(const Panel& panel, ConstMatrix weight, float* sums) {
  // NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops the attributes of vector types.
  Vector tile[kOutputs][kVectors] = {};
  Vector rows[kVectors];
  // NOLINTEND(modernize-avoid-c-arrays)
  // Six short streams are too many for the processor's own prefetcher.
  const float* ahead = weight.row(2 * std::int64_t{kOutputs});
  const float* inputs = panel.data;
  for (std::int64_t line = 0; line < panel.depth; line += kLineFloats) {
    for (int o = 0; o < kOutputs; ++o, ahead += kLineFloats) __builtin_prefetch(ahead, 0, 2);
    const std::int64_t end = std::min(line + kLineFloats, panel.depth);
    HWY_UNROLL(4)
    for (std::int64_t k = line; k < end; ++k, inputs += kVectors * kLanes) {
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) rows[v] = hn::LoadU(kFloats, inputs + v * kLanes);
      HWY_UNROLL(8)
      for (int o = 0; o < kOutputs; ++o) {
        const Vector factor = splat(weight.row(o)[k]);
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v) tile[o][v] = hn::MulAdd(factor, rows[v], tile[o][v]);
      }
    }
  }
  HWY_UNROLL(8)
  for (int o = 0; o < kOutputs; ++o) {
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v)
      hn::StoreU(tile[o][v], kFloats, sums + o * kPanelRows + v * kLanes);
  }
}

template <int kVectors>
HWY_INLINE void multiply_outputs(const Panel& panel, ConstMatrix weight, std::int64_t outputs,
                                 float* sums) {
  if constexpr (kVectors > 1) {
    if (panel.width < kVectors * kLanes) {
      multiply_outputs<kVectors - 1>(panel, weight, outputs, sums);
      return;
    }
  }
  std::int64_t o = 0;
  for (; o + kTileOutputs <= outputs; o += kTileOutputs)
    multiply_by_panel<kTileOutputs, kVectors>(panel, weight.from(o), sums + o * kPanelRows);
  for (; o < outputs; ++o)
    multiply_by_panel<1, kVectors>(panel, weight.from(o), sums + o * kPanelRows);
}

void multiply_rows(const FewRows& input, ConstMatrix weight, std::int64_t outputs, Matrix result) {
  HWY_ALIGN std::array<float, kOutputsAtOnce * kPanelRows> sums;  // NOLINT(*-member-init)
  for (std::int64_t output = 0; output < outputs; output += kOutputsAtOnce) {
    const std::int64_t count = std::min(kOutputsAtOnce, outputs - output);
    for (std::int64_t first = 0; first < input.rows; first += kPanelRows) {
      const Panel panel(input, first);
      multiply_outputs<kPanelVectors>(panel, weight.from(output), count, sums.data());
      for (std::int64_t row = 0; row < panel.rows; ++row) {
        float* own = result.row(first + row) + output;
        for (std::int64_t o = 0; o < count; ++o) own[o] = sums[o * kPanelRows + row];
      }
    }
  }
}

}  // namespace
}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlptrain::kernels {

HWY_EXPORT(pack);
HWY_EXPORT(multiply_rows);

void pack_rows(const FewRows& input, ConstMatrix values, std::int64_t begin, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(pack)(input, values, begin, end);
}

void multiply_few_rows(const FewRows& input, ConstMatrix weight, std::int64_t outputs,
                       Matrix result) {
  HWY_DYNAMIC_DISPATCH(multiply_rows)(input, weight, outputs, result);
}

}  // namespace nlptrain::kernels
#endif
