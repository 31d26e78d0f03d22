#pragma once

#include "kernels/gpu/lanes.h"

namespace nlptrain::kernels::gpu {

template <class Team>
NLPTRAIN_PORTABLE void run(const Rotate& op, const Team& team, std::int64_t row) {
  constexpr int kLanes = Rotate::kLanes;
  const int half = op.size / 2;
  const bool are_aligned =
      Columns<kLanes>(half, half, op.input, op.output, op.cosines, op.sines).are_aligned;
  const int places = (half + kLanes - 1) / kLanes;
  for (int i = team.thread(); i < op.all_heads * places; i += team.threads()) {
    const int head = i / places;
    const int column = i % places * kLanes;
    const std::int64_t start = (row * op.all_heads + head) * op.size;
    const auto turn = [&](const auto& at) {
      auto [first, second, cosines, sines] =
          at.load(from(op.input, start), from(op.input, start + half), from(op.cosines, row * half),
                  from(op.sines, row * half));
      for (int lane = 0; lane < kLanes; ++lane) {
        const float cosine = head < op.heads ? cosines[lane] : 1;
        const float sine = head < op.heads ? op.direction * sines[lane] : 0;
        const float turned = first[lane] * cosine - second[lane] * sine;
        second[lane] = first[lane] * sine + second[lane] * cosine;
        first[lane] = turned;
      }
      at.store(first, from(op.output, start));
      at.store(second, from(op.output, start + half));
    };
    are_aligned ? turn(WholePlace<kLanes>{column})
                : turn(RaggedPlace<kLanes>{column, half - column});
  }
}

}  // namespace nlptrain::kernels::gpu
