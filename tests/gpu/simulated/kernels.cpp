// Runs the GPU's kernels with a team of coroutines, which take turns between reductions.

#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>
#include <c10/util/Type.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <vector>

#include "gpu/simulated/faults.h"
#include "gpu/simulated/simulated.h"
#include "kernels/gpu/activations.h"
#include "kernels/gpu/adafactor.h"
#include "kernels/gpu/adamw.h"
#include "kernels/gpu/add_norm.h"
#include "kernels/gpu/attention.h"
#include "kernels/gpu/beam_search.h"
#include "kernels/gpu/cross_entropy.h"
#include "kernels/gpu/rotary.h"
#include "kernels/gpu/short_attention.h"
#include "nlptrain/core/error.h"

namespace nlptrain::kernels::gpu {

inline float widen(Element element, std::uint16_t bits) {
  if (element == Element::kBfloat16) return c10::BFloat16(bits, c10::BFloat16::from_bits());
  return c10::Half(bits, c10::Half::from_bits());
}

inline std::uint32_t narrow(Element element, float first, float second) {
  const auto bits = [element](float value) -> std::uint32_t {
    return element == Element::kBfloat16 ? c10::BFloat16(value).x : c10::Half(value).x;
  };
  return bits(first) | bits(second) << 16U;
}

inline float quick_exp(float x) {
  return std::exp(x);
}

inline float quick_reciprocal(float x) {
  return 1 / x;
}

inline void add_to(float* target, float value) {
  *target += value;
}

inline void add_to(float* aligned_target, const Floats<4>& values) {
  if (reinterpret_cast<std::uintptr_t>(aligned_target) % sizeof(values) != 0) std::abort();
  for (int lane = 0; lane < 4; ++lane) aligned_target[lane] += values[lane];
}

}  // namespace nlptrain::kernels::gpu

namespace nlptrain::testing::simulated {
namespace {

class Team {
 public:
  static Team& instance() {
    static Team team;
    return team;
  }

  [[nodiscard]] int thread() const { return thread_; }
  [[nodiscard]] static int threads() { return kThreads; }
  static void meet() { instance().share(0); }
  static float sum(float value) {
    const Values& values = instance().share(value);
    return std::accumulate(values.begin(), values.end(), 0.0F);
  }
  template <int kCount>
  static kernels::gpu::Floats<kCount> sum(kernels::gpu::Floats<kCount> lanes) {
    for (float& value : lanes.values) value = sum(value);
    return lanes;
  }
  static float max(float value) { return std::ranges::max(instance().share(value)); }

  void run(std::function<void()> body) {
    body_ = std::move(body);
    finished_ = 0;
    for (int i = 0; i < kThreads; ++i) {
      ucontext_t& context = contexts_.at(i);
      context.uc_stack = {.ss_sp = &stacks_[i * kStackBytes], .ss_size = kStackBytes};
      context.uc_link = &scheduler_;
      ::makecontext(&context, enter, 0);
    }
    while (finished_ == 0) {
      for (thread_ = 0; thread_ < kThreads; ++thread_)
        ::swapcontext(&scheduler_, &contexts_.at(thread_));
      shared_ = offered_;
    }
    if (finished_ < kThreads) throw Error("some threads of a block missed a reduction");
  }

 private:
  // Few, so that even short rows give a thread several turns.
  static constexpr int kThreads = 3;
  static constexpr std::size_t kStackBytes = 1 << 17;
  using Values = std::array<float, kThreads>;

  Team() {
    for (ucontext_t& context : contexts_) prepare(context);
  }
  // Apart, because `getcontext` may return twice.
  [[gnu::noinline]] static void prepare(ucontext_t& context) { ::getcontext(&context); }

  static void enter() {
    instance().body_();
    ++instance().finished_;
  }

  const Values& share(float value) {
    offered_.at(thread_) = value;
    ::swapcontext(&contexts_.at(thread_), &scheduler_);
    return shared_;
  }

  std::function<void()> body_;
  int thread_ = 0;
  int finished_ = 0;
  Values offered_{};
  Values shared_{};
  ucontext_t scheduler_{};
  std::array<ucontext_t, kThreads> contexts_{};
  std::vector<char> stacks_ = std::vector<char>(kThreads * kStackBytes);
};

}  // namespace

void run_kernel(const kernels::gpu::Kernel& kernel, const kernels::gpu::Grid& grid) {
  Team& team = Team::instance();
  const std::string type =
      std::visit([](const auto& op) { return c10::demangle(typeid(op).name()); }, kernel);
  const std::int64_t first = has_fault(type.substr(type.rfind(':') + 1)) ? 1 : 0;
  // Backwards, since a GPU promises no order.
  for (std::int64_t block = grid.blocks - 1; block >= first; --block) {
    team.run(
        [&] { std::visit([&](const auto& op) { kernels::gpu::run(op, team, block); }, kernel); });
  }
}

}  // namespace nlptrain::testing::simulated
