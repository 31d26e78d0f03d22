#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <cstdlib>

#include "gpu/simulated/faults.h"
#include "gpu/simulated/nccl/card.h"
#include "gpu/simulated/queue.h"
#include "gpu/simulated/simulated.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/ops/gpu_backend.h"
#include "ops/gpu/nccl_collectives.h"

namespace nlptrain::testing::simulated {
namespace {

at::Tensor tensor_of(const kernels::gpu::Matrix& matrix) {
  if (matrix.rows < 1 || matrix.columns < 1 || matrix.stride < matrix.columns)
    throw Error("cuBLAS does not take this layout");
  const std::array types{at::kFloat, at::kBFloat16, at::kHalf};
  const at::Tensor stored =
      at::from_blob(matrix.array.data, {matrix.rows, matrix.columns}, {matrix.stride, 1},
                    types.at(static_cast<std::size_t>(matrix.array.element)));
  return matrix.is_transposed ? stored.t() : stored;
}

void run_product(const kernels::gpu::Product& product) {
  const auto& [left, right, result, bias, adds] = product;
  const at::Tensor sum = tensor_of(left).to(at::kFloat).mm(tensor_of(right).to(at::kFloat));
  if (bias.data != nullptr) sum.add_(tensor_of({bias, 1, result.columns, result.columns}));
  if (has_fault("matmul")) sum[-1].neg_();
  tensor_of(result).copy_(adds ? sum.add_(tensor_of(result)) : sum);
}

class Backend final : public ops::GpuBackend {
 public:
  [[nodiscard]] std::vector<ops::GpuProperties> visible() const override {
    const char* listed = std::getenv("CUDA_VISIBLE_DEVICES");
    std::vector<ops::GpuProperties> gpus;
    for (const std::string_view name : split(listed == nullptr ? "0,1,2,3" : listed, ",")) {
      if (name.empty()) throw ops::NoGpu("no simulated device is visible");
      gpus.push_back({"simulated GPU", std::string(name), kMemoryBytes, 9, 0});
    }
    return gpus;
  }
  at::Device open(int index) override {
    card().identity = visible().at(index).identity;
    return device();
  }

  void launch(const kernels::gpu::Kernel& kernel, const kernels::gpu::Grid& grid) override {
    enqueue([kernel, grid] {
      if (!is_stubbed()) run_kernel(kernel, grid);
    });
  }
  [[nodiscard]] bool multiply(const kernels::gpu::Product& product) override {
    const auto& [left, right, result, bias, adds] = product;
    if (left.array.element == kernels::gpu::Element::kFloat32 || result.is_transposed ||
        std::min({left.rows, left.columns, right.rows, right.columns}) == 1 ||
        (bias.data != nullptr && bias.element != result.array.element)) {
      throw Error("cuBLAS is not meant to get this product");
    }
    if (has_fault("no algorithm")) return false;
    enqueue([product] {
      if (!is_stubbed()) run_product(product);
    });
    return true;
  }
  [[nodiscard]] at::Tensor pinned_like(const at::Tensor& tensor) override {
    return simulated::pinned_like(tensor);
  }
  void seed(std::uint64_t seed) override { seed_flash_attention(seed); }
  [[nodiscard]] std::unique_ptr<ops::Mark> mark() override { return ops::mark_on_host(); }
  [[nodiscard]] std::unique_ptr<ops::GraphRecorder> graph_recorder() override {
    return make_graph_recorder();
  }
  [[nodiscard]] std::unique_ptr<ops::Collectives> connect(
      const comm::Communicator& ranks, const comm::NcclOptions& options) override {
    return std::make_unique<ops::gpu::NcclCollectives<comm::NcclGroup>>(ranks, options, nullptr);
  }

  void release_cached_memory() override { card().is_all_cached = false; }
  [[nodiscard]] std::int64_t peak_memory_bytes() const override {
    return simulated::peak_memory_bytes();
  }
  [[nodiscard]] std::map<std::string, std::string> versions() const override {
    return {{"cuda", "simulated"}, {"nccl", "simulated"}};
  }
};

}  // namespace

void install() {
  if (dynamic_cast<Backend*>(ops::gpu_backend().get()) != nullptr) return;
  register_device();
  ops::gpu_backend() = std::make_unique<Backend>();
}

}  // namespace nlptrain::testing::simulated
