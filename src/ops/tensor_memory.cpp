#include "tensor_memory.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include "nlptrain/core/pages.h"

namespace nlptrain::ops {
namespace {

constexpr std::size_t kLargeBytes = std::size_t{1} << 16U;
constexpr std::size_t kGrowthBytes = std::size_t{1} << 28U;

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

void pool_large_tensors() {
  c10::SetCPUAllocator(&PoolingAllocator::instance(), /*priority=*/1);
}

}  // namespace nlptrain::ops
