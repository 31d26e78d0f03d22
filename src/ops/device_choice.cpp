#include <algorithm>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "nlptrain/ops/gpu_backend.h"

namespace nlptrain::ops {
namespace {

// Even with `auto`, a GPU that does not work is no reason to spend a GPU node's hours on its CPUs.
void start_cuda(const comm::Communicator& ranks, const std::function<void()>& step) {
  comm::on_all(ranks, [&] {
    try {
      step();
    } catch (const std::exception& error) {
      throw InputError("device: CUDA cannot start on {}: {}; mend that, or set device=cpu",
                       host_name(), split(error.what(), "\n").front());
    }
  });
}

// The GPUs that this rank may choose from; none if the job is to run on CPUs.
std::vector<GpuProperties> gpus_for(const comm::Communicator& ranks, const std::string& device) {
  if (device == "cpu" || (device == "auto" && !gpu_backend())) return {};
  if (!gpu_backend()) {
    throw InputError(
        "device: this build of nlptrain has no CUDA support; build the cuda preset, or use cpu");
  }
  std::vector<GpuProperties> gpus;
  std::string absence;
  start_cuda(ranks, [&] {
    try {
      gpus = gpu_backend()->visible();
    } catch (const NoGpu& error) {
      absence = error.what();
    }
  });
  if (device == "auto" && comm::sum(ranks, gpus.empty() ? 0 : 1) == 0) {
    log::info("no GPU was found, so this runs on the CPU: {}", absence);
    return {};
  }
  // Even with `auto`, a rank that has no GPU beside others that do is a fault.
  comm::on_all(ranks, [&] {
    if (gpus.empty()) throw InputError("device: no GPU was found: {}", absence);
  });
  return gpus;
}

Precision precision_on_cpu(const std::string& wanted) {
  if (wanted == "fp16") throw InputError("precision: CPUs take fp32 or bf16, not fp16");
  return wanted == "bf16" ? Precision::kBfloat16 : Precision::kFloat32;
}

Precision precision_on_gpus(const comm::Communicator& ranks, const std::string& wanted,
                            const GpuProperties& gpu) {
  if (wanted == "fp32") return Precision::kFloat32;
  if (wanted == "fp16") return Precision::kFloat16;
  if (comm::sum(ranks, gpu.is_ampere_or_later() ? 0 : 1) == 0) return Precision::kBfloat16;
  if (wanted == "auto") return Precision::kFloat32;
  throw InputError(
      "precision: bf16 needs GPUs of compute capability 8.0 or more; use fp16 or fp32");
}

// A rank cannot count the node's GPUs, since a scheduler may show each rank only its own.
std::vector<std::string> gpus_taken_on(const comm::Communicator& node, const std::string& own) {
  const std::string all = comm::broadcast_text(node, join(node.gather(own), "\n"));
  const std::vector<std::string_view> identities = split(all, "\n");
  return {identities.begin(), identities.end()};
}

// NCCL lets ranks share a GPU if their NCCL_HOSTID makes it take them for different hosts.
std::vector<std::string> gpus_as_nccl_sees_them(const comm::Communicator& node,
                                                const GpuProperties& own) {
  return gpus_taken_on(node, own.identity + " " + environment_variable("NCCL_HOSTID").value_or(""));
}

void require_a_gpu_each(const comm::Communicator& ranks, std::vector<std::string> taken) {
  std::ranges::sort(taken);
  const std::size_t repeats = std::ranges::unique(taken).size();
  comm::on_all(ranks, [&] {
    if (repeats == 0) return;
    throw InputError(
        "device: {} has {} ranks but {} GPU(s) for them; start one rank per GPU, share GPUs with "
        "--gpu.collectives=mpi, or use --device=cpu",
        host_name(), taken.size(), taken.size() - repeats);
  });
}

void log_gpus(const comm::Communicator& ranks, const Gpu& gpu, Precision precision) {
  const GpuProperties& own = gpu.properties;
  for (const std::string& line : ranks.gather(
           fmt::format("rank {} of {} on {}: GPU {}, {}, {:.1f} GiB, compute capability {}.{}",
                       ranks.rank(), ranks.size(), host_name(), gpu.index, own.name,
                       static_cast<double>(own.memory_bytes) / 0x1p30, own.major, own.minor))) {
    log::info("{}", line);
  }
  const std::map<std::string, std::string> versions = gpu_backend()->versions();
  log::info("CUDA {}, NCCL {}{}; precision {}{}", versions.at("cuda"), versions.at("nccl"),
            gpu.config.collectives == GpuTransport::kMpi ? " (unused: collectives go by MPI)" : "",
            name_of(precision),
            gpu.config.tf32 && precision == Precision::kFloat32 ? " with TF32" : "");
}

}  // namespace

Precision choose_device(const comm::Communicator& ranks, const DeviceConfig& config) {
  set_current_gpu(std::nullopt);
  const std::vector<GpuProperties> gpus = gpus_for(ranks, config.device);
  if (gpus.empty()) return precision_on_cpu(config.precision);

  const std::unique_ptr<comm::Communicator> node = ranks.split_by_node();
  const int index = node->rank() % static_cast<int>(gpus.size());
  const GpuProperties& own = gpus[index];
  if (config.gpu.collectives == GpuTransport::kNccl)
    require_a_gpu_each(ranks, gpus_as_nccl_sees_them(*node, own));
  const Precision precision = precision_on_gpus(ranks, config.precision, own);

  const auto sharing =
      static_cast<int>(std::ranges::count(gpus_taken_on(*node, own.identity), own.identity));
  Gpu gpu{.device = c10::kCPU,
          .properties = own,
          .config = config.gpu,
          .ranks_sharing = sharing,
          .index = index,
          .is_confined = gpus.size() == 1 && sharing < node->size()};
  start_cuda(ranks, [&] { gpu.device = gpu_backend()->open(index); });
  set_current_gpu(gpu);
  log_gpus(ranks, gpu, precision);
  return precision;
}

Precision reuse_device(const comm::Communicator& group, const DeviceConfig& config,
                       std::optional<Gpu> given) {
  set_current_gpu(std::nullopt);
  if (!given || config.device == "cpu") return precision_on_cpu(config.precision);
  if (config.gpu.collectives == GpuTransport::kNccl)
    require_a_gpu_each(group, gpus_as_nccl_sees_them(*group.split_by_node(), given->properties));
  const Precision precision = precision_on_gpus(group, config.precision, given->properties);
  given->config = config.gpu;
  set_current_gpu(given);
  return precision;
}

}  // namespace nlptrain::ops
