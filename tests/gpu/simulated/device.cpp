// The simulated GPU as a LibTorch device. Operators run on the CPU, on copies.

#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "gpu/simulated/faults.h"
#include "gpu/simulated/nccl/card.h"
#include "gpu/simulated/queue.h"
#include "gpu/simulated/simulated.h"

namespace nlptrain::testing::simulated {
namespace {

constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

struct State {
  std::map<void*, std::int64_t> blocks;
  std::set<const void*> pinned;
  std::set<void*> of_graphs;  // Never freed, since a replay may write there.
  std::int64_t used_bytes = 0;
  std::int64_t peak_bytes = 0;
  bool waiting_is_forbidden = false;
};

// Never destroyed: tensors may be freed after static objects are gone.
State& state() {
  static auto* const kState = new State();
  return *kState;
}

void note_waiting(const char* cause) {
  TORCH_CHECK(!is_capturing() || !is_host_calling(), "a graph cannot wait for the GPU: ", cause);
  TORCH_CHECK(!state().waiting_is_forbidden, "the host would wait for the GPU: ", cause);
}

struct Allocator final : c10::Allocator {
  c10::DataPtr allocate(std::size_t size) override {
    if (is_host_calling()) ++tally().allocations;
    void* data = nullptr;
    simulate([&] { data = take(size); });
    return {data, data, &release, device()};
  }
  static void* take(std::size_t size) {
    const auto bytes = static_cast<std::int64_t>(size);
    const bool fits =
        state().used_bytes + bytes <= (has_fault("little memory") ? 32 << 20 : kMemoryBytes);
    if (!fits) card().is_all_cached = true;
    TORCH_CHECK_WITH(OutOfMemoryError, fits, "CUDA out of memory. Tried to allocate ", bytes,
                     " bytes");
    void* data = c10::alloc_cpu(size);
    if (data != nullptr) {
      if (!is_stubbed()) std::memset(data, 0xff, size);
      if (is_capturing()) state().of_graphs.insert(data);
      state().used_bytes += state().blocks[data] = bytes;
      state().peak_bytes = std::max(state().peak_bytes, state().used_bytes);
    }
    return data;
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
  static void release(void* data) {
    simulate([data] {
      state().used_bytes -= state().blocks.extract(data).mapped();
      if (!state().of_graphs.contains(data)) c10::free_cpu(data);
    });
  }
};

Allocator* allocator() {
  static auto* const kAllocator = new Allocator();
  return kAllocator;
}

struct Guard final : c10::impl::NoOpDeviceGuardImpl<at::kPrivateUse1> {
  [[nodiscard]] at::Device exchangeDevice(at::Device /*device*/) const override { return device(); }
  [[nodiscard]] at::Device getDevice() const override { return device(); }
  [[nodiscard]] c10::Stream getStream(at::Device /*device*/) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, device());
  }
  [[nodiscard]] c10::Stream getDefaultStream(at::Device /*device*/) const override {
    return getStream(device());
  }
  [[nodiscard]] c10::Stream exchangeStream(c10::Stream stream) const noexcept override {
    return stream;
  }
};

struct Hooks final : at::PrivateUse1HooksInterface {
  [[nodiscard]] bool isBuilt() const override { return true; }
  [[nodiscard]] bool isAvailable() const override { return true; }
  [[nodiscard]] bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
};

using OptionalType = std::optional<at::ScalarType>;
using OptionalFormat = std::optional<at::MemoryFormat>;

at::Tensor empty(at::IntArrayRef sizes, OptionalType type, std::optional<at::Layout>,
                 std::optional<at::Device>, std::optional<bool>, OptionalFormat format) {
  return at::detail::empty_generic(sizes, allocator(), kKeys, type.value_or(at::kFloat), format);
}

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, OptionalType type,
                         std::optional<at::Layout>, std::optional<at::Device>,
                         std::optional<bool>) {
  return at::detail::empty_strided_generic(sizes, strides, allocator(), kKeys,
                                           type.value_or(at::kFloat));
}

// LibTorch resizes only the outputs that it is about to fill.
void resize(const at::Tensor& tensor, at::IntArrayRef sizes) {
  if (tensor.sizes() == sizes) return;
  tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(tensor.new_empty(sizes).storage());
  tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
}

at::Tensor copy_from(const at::Tensor& source, const at::Tensor& target, bool non_blocking) {
  if (source.is_cpu() != target.is_cpu() && source.numel() > 0) {
    const at::Tensor& host = source.is_cpu() ? source : target;
    if (!non_blocking || !state().pinned.contains(host.storage().data()))
      note_waiting("a copy that blocks, or is not to or from pinned memory");
    TORCH_CHECK(!is_capturing() || !is_host_calling(), "a graph would keep the host's address");
  }
  const bool is_left_out = is_stubbed() && is_host_calling() && !source.is_cpu() &&
                           !target.is_cpu() && target.is_floating_point();
  enqueue([source, target, is_left_out] {
    if (!is_left_out) peek(target).copy_(peek(source));
  });
  return target;
}

void require_on_device(const c10::OperatorHandle& op, const c10::IValue& argument) {
  if (argument.isList()) {
    for (const c10::IValue& item : argument.toListRef()) require_on_device(op, item);
  }
  if (!argument.isTensor() || !argument.toTensor().defined()) return;
  TORCH_CHECK(!argument.toTensor().is_cpu() || argument.toTensor().dim() == 0, op.operator_name(),
              " was given a CPU tensor beside the GPU's");
}

// Leaves an operator's work out if its one result is an argument that has its shape already.
bool stub_out(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const auto& arguments = op.schema().arguments();
  const auto written = std::ranges::find_if(arguments, [](const c10::Argument& argument) {
    return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
  });
  if (written == arguments.end() || op.schema().returns().size() != 1) return false;
  const at::Tensor result = (stack.end() - (arguments.end() - written))->toTensor();
  if (result.numel() == 0 || !result.is_floating_point()) return false;
  torch::jit::drop(stack, arguments.size());
  stack.emplace_back(result);
  return true;
}

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  for (const c10::IValue& argument : torch::jit::last(*stack, op.schema().arguments().size()))
    require_on_device(op, argument);
  if (is_stubbed() && stub_out(op, *stack)) return;
  const auto restore = c10::make_scope_exit(
      [before = std::exchange(state().waiting_is_forbidden, false)] { forbid_waiting(before); });
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
}

void launch_operator(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  // Their results, or the sizes of those, are for the host.
  static const std::set<std::string> kWaiting{"aten::_local_scalar_dense", "aten::equal",
                                              "aten::nonzero", "aten::masked_select"};
  if (kWaiting.contains(op.schema().name())) note_waiting(op.schema().name().c_str());
  enqueue_operator(op, stack, run_on_cpu);
}

}  // namespace

void enqueue_operator(const c10::OperatorHandle& op, torch::jit::Stack* stack,
                      void (*run)(const c10::OperatorHandle&, torch::jit::Stack*)) {
  const auto now = [&] { run(op, stack); };
  if (!is_capturing()) {
    enqueue(now);
    return;
  }
  const auto results = std::make_shared<torch::jit::Stack>();
  enqueue(now, [op, run, results,
                arguments = torch::jit::last(*stack, op.schema().arguments().size()).vec()] {
    torch::jit::Stack fresh = arguments;
    run(op, &fresh);
    for (std::size_t i = 0; i < fresh.size(); ++i) {
      if (fresh[i].isTensor() && fresh[i].toTensor().defined())
        peek((*results)[i].toTensor()).copy_(peek(fresh[i].toTensor()));
    }
  });
  *results = torch::jit::last(*stack, op.schema().returns().size()).vec();
}

std::function<void()> snapshot_memory() {
  std::map<void*, std::string> contents;
  simulate([&] {
    for (const auto& [data, bytes] : state().blocks) {
      if (!is_stubbed()) contents[data].assign(static_cast<const char*>(data), bytes);
    }
  });
  return [contents = std::move(contents)] {
    for (const auto& [data, bytes] : contents) {
      if (state().blocks.contains(data) && !state().of_graphs.contains(data))
        std::ranges::copy(bytes, static_cast<char*>(data));
    }
  };
}

void forbid_waiting(bool forbidden) {
  state().waiting_is_forbidden = forbidden;
}

std::int64_t peak_memory_bytes() {
  return state().peak_bytes;
}

at::Tensor peek(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

at::Tensor place(const at::Tensor& tensor) {
  const at::Tensor placed = at::empty(tensor.sizes(), tensor.options().device(device()));
  if (!is_stubbed()) peek(placed).copy_(tensor);
  return placed;
}

at::Tensor pinned_like(const at::Tensor& tensor) {
  const at::Tensor memory = at::empty(tensor.sizes(), tensor.scalar_type());
  state().pinned.insert(memory.data_ptr());
  return at::from_blob(
      memory.data_ptr(), memory.sizes(), [memory](void* data) { state().pinned.erase(data); },
      memory.options());
}

void register_device() {
  c10::register_privateuse1_backend("simulated");
  c10::SetAllocator(at::kPrivateUse1, allocator());
  static const c10::impl::DeviceGuardImplRegistrar kGuard(at::kPrivateUse1, new Guard());
  at::RegisterPrivateUse1HooksInterface(new Hooks());

  static auto operators = MAKE_TORCH_LIBRARY_IMPL(aten, PrivateUse1);
  operators.impl("empty.memory_format", empty);
  operators.impl("empty_strided", empty_strided);
  operators.impl("as_strided", at::native::as_strided_tensorimpl);
  operators.impl("view", at::native::view);
  operators.impl("_reshape_alias", at::native::_reshape_alias);
  operators.impl(
      "resize_",
      [](const at::Tensor& self, at::IntArrayRef sizes, OptionalFormat) -> const at::Tensor& {
        resize(self, sizes);
        return self;  // NOLINT(bugprone-return-const-ref-from-parameter): LibTorch's form.
      });
  operators.impl("_copy_from", copy_from);
  operators.impl("_copy_from_and_resize", [](const at::Tensor& source, const at::Tensor& target) {
    resize(target, source.sizes());
    return copy_from(source, target, /*non_blocking=*/false);
  });
  register_cuda_operators(operators);

  static auto all = MAKE_TORCH_LIBRARY_IMPL(_, PrivateUse1);
  all.fallback(torch::CppFunction::makeFromBoxedFunction<&launch_operator>());
}

}  // namespace nlptrain::testing::simulated
