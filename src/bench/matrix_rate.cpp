#include "matrix_rate.h"

#include <ATen/ops/rand.h>
#include <c10/core/GradMode.h>

#include <cmath>

#include "nlptrain/core/system.h"
#include "nlptrain/ops/ops.h"
#include "over_ranks.h"

namespace nlptrain::bench {

double measure_matrix_rate(const comm::Communicator& ranks, std::int64_t size) {
  constexpr int kFewestRounds = 3;
  constexpr int kMostRounds = 50;
  constexpr double kEnoughSeconds = 0.75;

  const c10::NoGradGuard no_gradients;
  const at::Tensor input = at::rand({size, size}, at::kFloat);
  const at::Tensor weight = at::rand({size, size}, at::kFloat);
  const double flops = 2 * std::pow(size, 3);
  ops::linear(input, weight);  // The first one pays for fresh pages.

  double best = 0;
  double spent = 0;
  for (int round = 0; round < kFewestRounds || (round < kMostRounds && spent < kEnoughSeconds);
       ++round) {
    wait_for_all(ranks);
    const Stopwatch watch;
    ops::linear(input, weight);
    const double seconds = watch.seconds();
    best = std::max(best, mean_over(ranks, flops / seconds));
    spent += largest_over(ranks, seconds);
  }
  return best;
}

}  // namespace nlptrain::bench
