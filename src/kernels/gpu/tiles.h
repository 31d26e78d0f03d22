#pragma once

#include "kernels/gpu/lanes.h"

/// Kernels whose threads each go down a few columns, and so can keep those columns' sums.
namespace nlptrain::kernels::gpu {

/// A block's part of a matrix.
struct Tile {
  template <class... Arrays>
  NLPTRAIN_PORTABLE Tile(const Tiling& tiling, std::int64_t block, const Arrays&... arrays)
      : columns(tiling.width, tiling.stride, arrays...) {
    const auto across = static_cast<int>(tiling.tiles_across());
    first_row = static_cast<int>(block) / across * tiling.rows_per_tile;
    first_sum = static_cast<int>(block) / across * tiling.sums_stride;
    end_row = std::min(first_row + tiling.rows_per_tile, tiling.rows);
    columns.begin = static_cast<int>(block) % across * Tiling::kColumns;
    columns.end = std::min(columns.begin + Tiling::kColumns, columns.end);
  }

  std::int64_t first_row;
  std::int64_t end_row;
  std::int64_t first_sum;
  Columns<Tiling::kLanes> columns;
};

template <class Team>
NLPTRAIN_PORTABLE void run(const AddColumnSums& op, const Team& team, std::int64_t block) {
  const Tile tile(op.tiling, block, op.input, op.sums);
  for_each_place(team, tile.columns, [&](const auto& at) {
    Floats<Tiling::kLanes> sums;
    // Several rows at a time, so that a few tiles keep the memory busy.
    for (std::int64_t row = tile.first_row; row < tile.end_row; row += 4) {
      const auto below = [&](int down) {
        return row + down < tile.end_row ? from(op.input, (row + down) * op.tiling.stride)
                                         : Array();
      };
      const auto [a, b, c, d] = at.load(below(0), below(1), below(2), below(3));
      for (int lane = 0; lane < Tiling::kLanes; ++lane)
        sums[lane] += a[lane] + b[lane] + c[lane] + d[lane];
    }
    at.add(sums, from(op.sums, tile.first_sum));
  });
}

}  // namespace nlptrain::kernels::gpu
