#include "nlptrain/kernels/few_rows.h"

#include <algorithm>
#include <array>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/few_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/copying-inl.h"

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
        width(divide_rounding_up(rows, kLanes) * kLanes),
        depth(input.depth) {}

  float* data;
  std::int64_t rows;
  std::int64_t width;
  std::int64_t depth;
};

void pack(const FewRows& input, ConstMatrix values, std::int64_t begin, std::int64_t end) {
  for (std::int64_t first = 0; first < input.rows; first += kPanelRows) {
    const Panel panel(input, first);
    if (panel.rows < panel.width)
      std::fill(panel.data + begin * panel.width, panel.data + end * panel.width, 0.0F);
    transpose(values.from(first, begin), {panel.data + begin * panel.width, panel.width},
              panel.rows, end - begin);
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

struct Tile {
  Matrix sums;  // [outputs, rows]
  std::int64_t first_row;
  std::int64_t rows;
  std::int64_t first_output;
  std::int64_t outputs;
};

template <class Use>
HWY_INLINE void for_each_tile(const FewRows& input, ConstMatrix weight, std::int64_t outputs,
                              const Use& use) {
  HWY_ALIGN std::array<float, kOutputsAtOnce * kPanelRows> sums;  // NOLINT(*-member-init)
  for (std::int64_t output = 0; output < outputs; output += kOutputsAtOnce) {
    const std::int64_t count = std::min(kOutputsAtOnce, outputs - output);
    for (std::int64_t row = 0; row < input.rows; row += kPanelRows) {
      const Panel panel(input, row);
      multiply_outputs<kPanelVectors>(panel, weight.from(output), count, sums.data());
      use(Tile{{sums.data(), kPanelRows}, row, panel.rows, output, count});
    }
  }
}

void multiply_rows(const FewRows& input, ConstMatrix weight, std::int64_t outputs, Matrix result) {
  for_each_tile(input, weight, outputs, [&](const Tile& tile) HWY_ATTR {
    const Matrix corner = result.from(tile.first_row, tile.first_output);
    transpose(tile.sums, corner, tile.outputs, tile.rows);
    // The rows are too far apart for the processor to foresee the next tile's.
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      for (std::int64_t column = kOutputsAtOnce; column < 2 * kOutputsAtOnce; column += kLineFloats)
        __builtin_prefetch(corner.row(row) + column, 1, 2);
    }
  });
}

// The rows of one vector. Few logits beat a row's best so far, so most are never looked at alone.
HWY_INLINE void scan_lanes(const LogitScan& scan, const Tile& tile, std::int64_t lane,
                           float* to_beat) {
  const Whole at{lane};
  Vector peak = splat(kLowest);
  for (std::int64_t o = 0; o < tile.outputs; ++o) {
    if (scan.bias != nullptr) add_to(at, splat(scan.bias[tile.first_output + o]), tile.sums.row(o));
    const Vector logits = at.load(tile.sums.row(o));
    peak = hn::Max(peak, logits);
    if (hn::AllFalse(kFloats, hn::Gt(logits, at.load(to_beat)))) continue;
    for (std::int64_t row = lane; row < lane + kLanes; ++row) {
      if (const float logit = tile.sums.row(o)[row]; logit > to_beat[row])
        to_beat[row] = scan.offer(tile.first_row + row, tile.first_output + o, logit);
    }
  }
  Vector mass = splat(0);
  for (std::int64_t o = 0; o < tile.outputs; ++o)
    mass = hn::Add(mass, exponential(hn::Sub(at.load(tile.sums.row(o)), peak)));
  const std::int64_t part = tile.first_output / kOutputsAtOnce;
  at.store(peak, scan.peaks.row(part) + tile.first_row);
  at.store(mass, scan.masses.row(part) + tile.first_row);
}

void scan_rows(const FewRows& input, const LogitScan& scan) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  std::vector<float> to_beat(input.rows, -kInfinity);
  to_beat.resize(input.rows + kLanes, kInfinity);
  for_each_tile(input, scan.weight, scan.outputs, [&](const Tile& tile) HWY_ATTR {
    for (std::int64_t lane = 0; lane < tile.rows; lane += kLanes)
      scan_lanes(scan, tile, lane, &to_beat[tile.first_row]);
  });
}

void join_parts(Matrix peaks, Matrix masses, std::int64_t parts, std::int64_t rows) {
  for (Whole at{0}; at.column < rows; at.column += kLanes) {
    Vector peak = splat(kLowest);
    for (std::int64_t part = 0; part < parts; ++part)
      peak = hn::Max(peak, at.load(peaks.row(part)));
    Vector mass = splat(0);
    for (std::int64_t part = 0; part < parts; ++part)
      mass = hn::MulAdd(at.load(masses.row(part)),
                        exponential(hn::Sub(at.load(peaks.row(part)), peak)), mass);
    at.store(peak, peaks.data);
    at.store(mass, masses.data);
  }
}

}  // namespace
}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlptrain::kernels {

HWY_EXPORT(pack);
HWY_EXPORT(multiply_rows);
HWY_EXPORT(scan_rows);
HWY_EXPORT(join_parts);

void pack_rows(const FewRows& input, ConstMatrix values, std::int64_t begin, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(pack)(input, values, begin, end);
}

void multiply_few_rows(const FewRows& input, ConstMatrix weight, std::int64_t outputs,
                       Matrix result) {
  HWY_DYNAMIC_DISPATCH(multiply_rows)(input, weight, outputs, result);
}

void scan_logits(const FewRows& input, const LogitScan& scan) {
  HWY_DYNAMIC_DISPATCH(scan_rows)(input, scan);
}

void join_softmax_parts(Matrix peaks, Matrix masses, std::int64_t parts, std::int64_t rows) {
  HWY_DYNAMIC_DISPATCH(join_parts)(peaks, masses, parts, rows);
}

}  // namespace nlptrain::kernels
#endif
