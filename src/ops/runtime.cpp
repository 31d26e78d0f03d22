#include "nlptrain/ops/runtime.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <malloc.h>
#include <torch/csrc/api/include/torch/version.h>

#include <limits>

#include "nlptrain/core/log.h"
#include "nlptrain/core/pages.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/kernels/instruction_set.h"
#include "nlptrain/ops/device.h"

namespace nlptrain::ops {
namespace {

constexpr std::size_t kLargeBytes = std::size_t{1} << 16U;
constexpr std::size_t kGrowthBytes = std::size_t{1} << 28U;

// Large CPU tensors take their memory from a BlockPool.
class PoolingAllocator final : public c10::Allocator {
 public:
  // Never destroyed: LibTorch frees tensors of its own after static objects are gone.
  static PoolingAllocator& instance() {
    static auto* const kAllocator = new PoolingAllocator();
    return *kAllocator;
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    void* data = bytes >= kLargeBytes ? pool_.take(bytes) : c10::alloc_cpu(bytes);
    return {data, data, &release, c10::Device(c10::kCPU)};
  }
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return &release; }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static void release(void* data) {
    if (!instance().pool_.give_back(data)) c10::free_cpu(data);
  }

  BlockPool pool_{kGrowthBytes};
};

}  // namespace

void start_runtime(int threads, Precision precision) {
  c10::SetCPUAllocator(&PoolingAllocator::instance(), /*priority=*/1);
  // glibc would hand the matrix library's buffers back to the kernel, to be faulted in again.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
  // Adam's moments for rare tokens decay into denormals, which are many times slower. This comes
  // before the first parallel region, because threads inherit the setting when they start.
  at::Context::setFlushDenormal(true);
  at::set_num_threads(threads);
  set_thread_count(threads);
  set_product_method({precision, fastest_product_library()});
  if (precision == Precision::kBfloat16 && !current_gpu() && !kernels::has_bfloat16())
    log::warn("precision: this processor has no bf16 instructions, so bf16 is slower than fp32");
}

std::string libtorch_version() {
  return TORCH_VERSION;
}

}  // namespace nlptrain::ops
