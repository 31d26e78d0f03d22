#include "nlptrain/comm/nccl_group.h"

#include <cuda_runtime_api.h>
#include <nccl.h>

#include <exception>
#include <mutex>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/watchdog.h"
#include "nlptrain/core/error.h"
#include "shards.h"

namespace nlptrain::comm {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw Error("CUDA error: {}", cudaGetErrorString(status));
}

void check(ncclResult_t status) {
  if (status == ncclSuccess) return;
  const std::string_view detail = ncclGetLastError(nullptr);
  throw Error("NCCL error: {}{}{}", ncclGetErrorString(status), detail.empty() ? "" : "; ", detail);
}

using Event = std::shared_ptr<CUevent_st>;

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return {event, cudaEventDestroy};
}

// It neither waits for the default stream, where the step runs, nor queues behind its kernels.
std::shared_ptr<CUstream_st> make_side_stream() {
  int lowest = 0;
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest));
  return {stream, cudaStreamDestroy};
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device));
  return device;
}

// Runs a call that may never return.
void under_watch(Watchdog& watchdog, const char* operation, const std::function<void()>& call) {
  const auto in_progress = std::make_shared<bool>();
  watchdog.watch(operation,
                 [call_alive = std::weak_ptr(in_progress)] { return call_alive.expired(); });
  call();
}

}  // namespace

class NcclGroup::State {
 public:
  State(const Communicator& ranks, double timeout_seconds)
      : rank_(ranks.rank()), size_(ranks.size()), timeout_seconds_(timeout_seconds) {
    ncclUniqueId id{};
    on_root(ranks, [&] { check(ncclGetUniqueId(&id)); });
    ranks.broadcast(std::as_writable_bytes(std::span(&id, 1)), 0);
    under_watch(*watchdog_, "starting NCCL",
                [&] { check(ncclCommInitRank(&handle_, size_, id, rank_)); });
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    // After a failure the other ranks may never come, and the process is about to end.
    if (std::uncaught_exceptions() > 0) return;
    cudaStreamSynchronize(stream_.get());
    // The old one's probes would ask about a handle that is being freed.
    watchdog_ = std::make_unique<Watchdog>(timeout_seconds_, rank_);
    under_watch(*watchdog_, "closing NCCL", [&] { ncclCommDestroy(handle_); });
  }

  // NCCL works in place, since each shard lies where it expects it.
  void reduce_scatter(std::span<float> buffer, cudaStream_t producer) {
    const std::span<float> own = shard_of(buffer, rank_, size_);
    enqueue("NCCL's reduce-scatter", producer, [&] {
      check(ncclReduceScatter(buffer.data(), own.data(), own.size(), ncclFloat, ncclSum, handle_,
                              stream_.get()));
    });
  }

  void all_gather(std::span<float> buffer, cudaStream_t producer) {
    const std::span<float> own = shard_of(buffer, rank_, size_);
    enqueue("NCCL's all-gather", producer, [&] {
      check(
          ncclAllGather(own.data(), buffer.data(), own.size(), ncclFloat, handle_, stream_.get()));
    });
  }

  // `later` waits for what is queued on `earlier` now, whatever becomes of the event afterwards.
  void order(cudaStream_t earlier, cudaStream_t later) const {
    check(cudaEventRecord(fence_.get(), earlier));
    check(cudaStreamWaitEvent(later, fence_.get(), 0));
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

 private:
  void enqueue(const char* operation, cudaStream_t producer, const std::function<void()>& call) {
    order(producer, stream_.get());
    // The first call of a kind connects to the other ranks, and waits for them.
    under_watch(*watchdog_, operation, [&] {
      const std::scoped_lock lock(inside_nccl_);
      call();
    });
    const Event finished = make_event();
    check(cudaEventRecord(finished.get(), stream_.get()));
    watchdog_->watch(operation, [this, finished] { return has_passed(finished); });
  }

  [[nodiscard]] bool has_passed(const Event& event) const {
    check(cudaSetDevice(device_));  // A new thread starts on GPU 0.
    ncclResult_t failure = ncclSuccess;
    if (const std::unique_lock lock(inside_nccl_, std::try_to_lock); lock.owns_lock())
      check(ncclCommGetAsyncError(handle_, &failure));
    if (failure != ncclInProgress) check(failure);
    const cudaError_t status = cudaEventQuery(event.get());
    if (status != cudaErrorNotReady) check(status);
    return status == cudaSuccess;
  }

  int rank_;
  int size_;
  double timeout_seconds_;
  int device_ = current_device();
  std::shared_ptr<CUstream_st> stream_ = make_side_stream();
  Event fence_ = make_event();
  ncclComm_t handle_ = nullptr;
  mutable std::mutex inside_nccl_;  // NCCL takes one thread at a time.
  std::unique_ptr<Watchdog> watchdog_ = std::make_unique<Watchdog>(timeout_seconds_, rank_);
};

NcclGroup::NcclGroup(const Communicator& ranks, double timeout_seconds)
    : state_(std::make_unique<State>(ranks, timeout_seconds)) {}

NcclGroup::~NcclGroup() = default;

void NcclGroup::reduce_scatter(std::span<float> buffer, void* stream) {
  state_->reduce_scatter(buffer, static_cast<cudaStream_t>(stream));
}

void NcclGroup::all_gather(std::span<float> buffer, void* stream) {
  state_->all_gather(buffer, static_cast<cudaStream_t>(stream));
}

void NcclGroup::join(void* stream) {
  state_->order(state_->stream(), static_cast<cudaStream_t>(stream));
}

std::string nccl_version() {
  int code = 0;
  check(ncclGetVersion(&code));
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

}  // namespace nlptrain::comm
