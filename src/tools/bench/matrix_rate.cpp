#include "matrix_rate.h"

#include <ATen/ops/rand.h>
#include <c10/core/GradMode.h>

#include <cmath>

#include "nlptrain/core/system.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/ops.h"
#include "over_ranks.h"

namespace nlptrain::bench {
namespace {

at::Tensor random_matrix(std::int64_t size) {
  const at::Tensor matrix = at::rand({size, size}, at::kFloat);
  return ops::current_gpu() ? matrix.to(ops::current_device(), ops::gpu::activation_type())
                            : matrix;
}

}  // namespace

double measure_matrix_rate(const comm::Communicator& ranks, std::int64_t size) {
  constexpr int kFewestRounds = 3;
  constexpr int kMostRounds = 50;
  constexpr double kEnoughSeconds = 0.75;

  const c10::NoGradGuard no_gradients;
  const at::Tensor input = random_matrix(size);
  const at::Tensor weight = random_matrix(size);
  // A GPU is through one product in about the time that it takes to launch it and wait for it.
  const int products = ops::current_gpu() ? 20 : 1;
  const double flops = 2 * std::pow(size, 3) * products;
  ops::linear(input, weight);  // The first one pays for fresh pages.

  double best = 0;
  double spent = 0;
  for (int round = 0; round < kFewestRounds || (round < kMostRounds && spent < kEnoughSeconds);
       ++round) {
    ops::mark_now()->wait();
    wait_for_all(ranks);
    const Stopwatch watch;
    for (int product = 0; product < products; ++product) ops::linear(input, weight);
    ops::mark_now()->wait();
    const double seconds = watch.seconds();
    best = std::max(best, mean_over(ranks, flops / seconds));
    spent += comm::largest(ranks, seconds);
  }
  return best;
}

}  // namespace nlptrain::bench
