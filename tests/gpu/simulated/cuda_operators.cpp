// Stand-ins for operators that LibTorch has for CUDA alone. They refuse what the real ones refuse.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/full.h>
#include <ATen/ops/zeros_like.h>
#include <torch/library.h>

#include <limits>
#include <ranges>
#include <span>

#include "gpu/simulated/faults.h"
#include "gpu/simulated/queue.h"
#include "gpu/simulated/simulated.h"

namespace nlptrain::testing::simulated {
namespace {

// Like the real generator's state, it moves on with each use.
std::uint64_t next_seed = 0;

// By name, since releases of LibTorch add arguments.
class Arguments {
 public:
  Arguments(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
    for (const c10::Argument& argument : std::views::reverse(op.schema().arguments()))
      values_[argument.name()] = torch::jit::pop(stack);
  }

  const c10::IValue& operator[](const std::string& name) const { return values_.at(name); }
  [[nodiscard]] at::Tensor tensor(const std::string& name) const {
    TORCH_CHECK(!values_.at(name).toTensor().is_cpu(), name, " must be on the GPU");
    return peek(values_.at(name).toTensor());
  }

 private:
  std::map<std::string, c10::IValue> values_;
};

// The rows of one sequence, as [heads, tokens, head size].
at::Tensor rows_of(const at::Tensor& packed, const at::Tensor& offsets, std::int64_t sequence) {
  const std::int32_t* bounds = offsets.data_ptr<std::int32_t>() + sequence;
  return packed.slice(0, bounds[0], bounds[1]).transpose(0, 1);
}

class Flash {
 public:
  Flash(const Arguments& arguments, std::uint64_t seed)
      : queries_(projection(arguments, "query")),
        sharing_(queries_.size(1) / arguments.tensor("key").size(1)),
        keys_(projection(arguments, "key").repeat_interleave(sharing_, 1)),
        values_(projection(arguments, "value").repeat_interleave(sharing_, 1)),
        asking_(offsets(arguments, "q", queries_)),
        seen_(offsets(arguments, "k", keys_)),
        rate_(arguments["dropout_p"].toDouble()),
        scale_(arguments["scale"].toDouble()),
        causal_(arguments["is_causal"].toBool()),
        keys_before_(arguments["window_size_left"].toOptional<std::int64_t>()),
        keys_after_(causal_ ? 0 : arguments["window_size_right"].toOptional<std::int64_t>()),
        generator_(at::detail::createCPUGenerator(seed ^ (seed >> 32U))) {
    TORCH_CHECK(asking_.numel() == seen_.numel() && asking_.numel() > 1, "no batch");
  }

  at::Tensor forward() {
    const at::Tensor output = at::zeros_like(queries_);
    for (std::int64_t s = 0; s + 1 < asking_.numel(); ++s) {
      const at::Tensor weights = weights_of(s);
      rows_of(output, asking_, s)
          .copy_(weights.mul(draw_mask(weights)).bmm(rows_of(values_, seen_, s)));
    }
    return output;
  }

  std::array<at::Tensor, 3> backward(const at::Tensor& output_grad) {
    std::array grads{at::zeros_like(queries_), at::zeros_like(keys_), at::zeros_like(values_)};
    for (std::int64_t s = 0; s + 1 < asking_.numel(); ++s) {
      const at::Tensor weights = weights_of(s);
      const at::Tensor kept = weights.mul(draw_mask(weights));
      const at::Tensor grad = rows_of(output_grad, asking_, s);
      const at::Tensor pull = grad.bmm(rows_of(values_, seen_, s).mT()).mul(kept);
      const at::Tensor scores_grad = pull.sub(weights.mul(pull.sum(2, true))).mul(scale_);
      rows_of(grads[0], asking_, s).copy_(scores_grad.bmm(rows_of(keys_, seen_, s)));
      rows_of(grads[1], seen_, s).copy_(scores_grad.mT().bmm(rows_of(queries_, asking_, s)));
      rows_of(grads[2], seen_, s).copy_(kept.mT().bmm(grad));
    }
    for (at::Tensor& grad : std::span(grads).subspan(1))
      grad = grad.unflatten(1, {-1, sharing_}).sum(2);
    return grads;
  }

 private:
  static at::Tensor projection(const Arguments& arguments, const std::string& name) {
    constexpr std::uintptr_t kAlignment = 16;
    const at::Tensor tensor = arguments.tensor(name);
    TORCH_CHECK(tensor.element_size() == 2, "flash attention takes only fp16 and bf16");
    TORCH_CHECK(tensor.dim() == 3 && tensor.stride(2) == 1, name, " must have dense heads");
    TORCH_CHECK(tensor.size(2) % 8 == 0 && tensor.size(2) <= 256, "unsupported head size");
    TORCH_CHECK(reinterpret_cast<std::uintptr_t>(tensor.data_ptr()) % kAlignment == 0 &&
                    tensor.stride(0) % 8 == 0,
                name, " is misaligned");
    return tensor.to(at::kFloat);
  }

  static at::Tensor offsets(const Arguments& arguments, const std::string& side,
                            const at::Tensor& packed) {
    const at::Tensor tensor = arguments.tensor("cum_seq_" + side);
    TORCH_CHECK(tensor.scalar_type() == at::kInt && tensor.is_contiguous(),
                "offsets must be int32");
    TORCH_CHECK(tensor[-1].item<int>() == packed.size(0), "the offsets do not cover the tokens");
    TORCH_CHECK(tensor.diff().max().item<int>() <= arguments["max_" + side].toInt(),
                "a sequence is longer than the longest");
    return tensor;
  }

  [[nodiscard]] at::Tensor weights_of(std::int64_t sequence) const {
    const at::Tensor scores =
        rows_of(queries_, asking_, sequence).bmm(rows_of(keys_, seen_, sequence).mT()).mul(scale_);
    const at::Tensor hidden =
        scores.new_full(scores.sizes(), -std::numeric_limits<float>::infinity());
    const std::int64_t diagonal = scores.size(2) - scores.size(1);
    if (keys_after_) scores.add_(hidden.triu(diagonal + *keys_after_ + 1));
    if (keys_before_) scores.add_(hidden.tril(diagonal - *keys_before_ - 1));
    return scores.softmax(2);
  }

  at::Tensor draw_mask(const at::Tensor& weights) {
    return weights.new_empty(weights.sizes()).uniform_(0, 1, generator_).ge(rate_).div(1 - rate_);
  }

  at::Tensor queries_;
  std::int64_t sharing_;
  at::Tensor keys_;
  at::Tensor values_;
  at::Tensor asking_;
  at::Tensor seen_;
  double rate_;
  double scale_;
  bool causal_;
  std::optional<std::int64_t> keys_before_;
  std::optional<std::int64_t> keys_after_;
  at::Generator generator_;
};

void flash_forward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Arguments arguments(op, *stack);
  const std::uint64_t seed = next_seed++;
  const at::Tensor queries = arguments.tensor("query");
  const at::Tensor output =
      is_stubbed() ? queries : Flash(arguments, seed).forward().to(queries.dtype());
  const auto unused = [] { return place(at::full({1}, 0, at::kFloat)); };
  torch::jit::push(*stack, place(output), unused(),
                   place(at::full({1}, static_cast<std::int64_t>(seed), at::kLong)), unused(),
                   unused());
}

void flash_backward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Arguments arguments(op, *stack);
  if (is_stubbed()) {
    for (const char* name : {"query", "key", "value"})
      stack->emplace_back(place(arguments.tensor(name)));
    return;
  }
  const at::Tensor output_grad = arguments.tensor("grad_out");
  const auto seed = arguments.tensor("rng_state").item<std::int64_t>();
  Flash flash(arguments, has_fault("flash masks") ? seed + 1 : seed);
  for (const at::Tensor& grad : flash.backward(output_grad.to(at::kFloat)))
    stack->emplace_back(place(grad.to(output_grad.dtype())));
}

template <auto kRun>
void launch_flash(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  enqueue_operator(op, stack, kRun);
}

}  // namespace

void seed_flash_attention(std::uint64_t seed) {
  TORCH_CHECK(!is_capturing(), "a generator cannot be seeded while a graph is captured");
  next_seed = seed;
}

void register_cuda_operators(torch::Library& library) {
  library.impl("_flash_attention_forward",
               torch::CppFunction::makeFromBoxedFunction<&launch_flash<flash_forward>>());
  library.impl("_flash_attention_backward",
               torch::CppFunction::makeFromBoxedFunction<&launch_flash<flash_backward>>());
}

}  // namespace nlptrain::testing::simulated
