// Which GPU and precision a rank gets, on made-up nodes.

#include <gmock/gmock.h>

#include "nlptrain/ops/gpu_backend.h"
#include "support/ranks.h"
#include "support/scratch.h"

namespace nlptrain::ops {
namespace {

using ::testing::HasSubstr;
using testing::message_of;
using testing::world;

// Shows some GPUs, and can do nothing with them.
class Showcase final : public GpuBackend {
 public:
  explicit Showcase(std::vector<GpuProperties> gpus, std::string fault = {})
      : gpus_(std::move(gpus)), fault_(std::move(fault)) {}

  [[nodiscard]] std::vector<GpuProperties> visible() const override {
    if (!fault_.empty()) throw Error("{}", fault_);
    if (gpus_.empty()) throw NoGpu("none here");
    return gpus_;
  }
  at::Device open(int index) override { return {at::kCUDA, static_cast<c10::DeviceIndex>(index)}; }
  [[nodiscard]] std::map<std::string, std::string> versions() const override {
    return {{"cuda", "0"}, {"nccl", "0"}};
  }

  void launch(const kernels::gpu::Kernel&, const kernels::gpu::Grid&) override {}
  [[nodiscard]] bool multiply(const kernels::gpu::Product&) override { return false; }
  [[nodiscard]] at::Tensor pinned_like(const at::Tensor&) override { return {}; }
  void seed(std::uint64_t) override {}
  [[nodiscard]] std::unique_ptr<Mark> mark() override { return {}; }
  [[nodiscard]] std::unique_ptr<GraphRecorder> graph_recorder() override { return {}; }
  [[nodiscard]] std::unique_ptr<Collectives> connect(const comm::Communicator&,
                                                     const comm::NcclOptions&) override {
    return {};
  }
  void release_cached_memory() override {}
  [[nodiscard]] std::int64_t peak_memory_bytes() const override { return 0; }

 private:
  std::vector<GpuProperties> gpus_;
  std::string fault_;
};

class DeviceChoice : public ::testing::Test {
 protected:
  void TearDown() override {
    set_current_gpu(std::nullopt);
    gpu_backend() = make_built_in_backend();
  }

  // This rank sees the node's GPUs of these numbers.
  static void show(const std::vector<int>& numbers, int major = 8) {
    std::vector<GpuProperties> gpus;
    gpus.reserve(numbers.size());
    for (const int number : numbers)
      gpus.push_back({.identity = std::to_string(number), .major = major});
    gpu_backend() = std::make_unique<Showcase>(gpus);
  }
  static std::string refusal_of(const DeviceConfig& config) {
    return message_of([&] { choose_device(world(), config); });
  }

  int rank_ = world().rank();
  bool is_last_ = rank_ == world().size() - 1;
};

TEST_F(DeviceChoice, ARankTakesTheGpuOfItsRankOrTheOnlyOneItSees) {
  show({0, 1, 2, 3});
  EXPECT_EQ(choose_device(world(), {}), Precision::kBfloat16);
  EXPECT_EQ(current_device(), at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(rank_)));
  show({rank_});
  choose_device(world(), {});
  EXPECT_EQ(current_device(), at::Device(at::kCUDA, 0));
  choose_device(world(), {.device = "cpu"});
  EXPECT_TRUE(current_device().is_cpu());
}

TEST_F(DeviceChoice, RanksShareGpusInTurnOnlyOverMpi) {
  show({0, 1});
  if (world().size() == 3) {
    EXPECT_THAT(refusal_of({}), HasSubstr("has 3 ranks but 2 GPU(s)"));
  }
  choose_device(world(), {.gpu = {.collectives = GpuTransport::kMpi}});
  EXPECT_EQ(current_device().index(), rank_ % 2);
  EXPECT_EQ(current_gpu().value_or(Gpu{at::kCPU}).ranks_sharing,
            world().size() == 3 && rank_ != 1 ? 2 : 1);
}

TEST_F(DeviceChoice, OneOlderGpuRulesOutBf16ForAll) {
  show({rank_}, is_last_ ? 7 : 8);
  EXPECT_EQ(choose_device(world(), {}), Precision::kFloat32);
  EXPECT_EQ(choose_device(world(), {.precision = "fp16"}), Precision::kFloat16);
  EXPECT_THAT(refusal_of({.precision = "bf16"}), HasSubstr("compute capability 8.0"));
}

TEST_F(DeviceChoice, AutoTakesTheCpuOnlyIfNoRankHasAGpu) {
  show({});
  EXPECT_EQ(choose_device(world(), {}), Precision::kFloat32);
  EXPECT_TRUE(current_device().is_cpu());
  if (!is_last_) show({rank_});
  if (world().size() > 1) {
    EXPECT_THAT(refusal_of({}),
                HasSubstr(fmt::format("no GPU was found: none here (rank {}", world().size() - 1)));
  }
}

TEST_F(DeviceChoice, CudaThatCannotStartOnOneRankIsAnErrorEvenWithAuto) {
  show({});
  if (is_last_) gpu_backend() = std::make_unique<Showcase>(std::vector<GpuProperties>(), "too old");
  EXPECT_THAT(refusal_of({}), HasSubstr(": too old; mend that, or set device=cpu"));
  EXPECT_EQ(choose_device(world(), {.device = "cpu"}), Precision::kFloat32);
}

}  // namespace
}  // namespace nlptrain::ops
