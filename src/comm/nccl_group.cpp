#include "nlptrain/comm/nccl_group.h"

#include <cuda_runtime_api.h>
#include <nccl.h>

#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/alarm.h"
#include "nlptrain/comm/watchdog.h"
#include "nlptrain/core/error.h"
#include "shards.h"

namespace nlptrain::comm {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw Error("CUDA error: {}", cudaGetErrorString(status));
}

std::string describe(ncclResult_t status) {
  const std::string_view detail = ncclGetLastError(nullptr);
  return fmt::format("NCCL error: {}{}{}", ncclGetErrorString(status), detail.empty() ? "" : "; ",
                     detail);
}

void check(ncclResult_t status) {
  if (status != ncclSuccess) throw Error("{}", describe(status));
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
  State(const Communicator& ranks, NcclOptions options)
      : rank_(ranks.rank()),
        size_(ranks.size()),
        alarm_(ranks.alarm()),
        options_(std::move(options)) {}

  void start(const Communicator& ranks) {
    ncclUniqueId id{};
    on_root(ranks, [&] { check(ncclGetUniqueId(&id)); });
    ranks.broadcast(std::as_writable_bytes(std::span(&id, 1)), 0);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    // Only a non-blocking communicator is safe to abort, but it costs the host more for each call.
    config.blocking = is_in_attempt() ? 0 : 1;
    call("starting NCCL",
         [&] { return ncclCommInitRankConfig(&handle_, size_, id, rank_, &config); });
  }

  void close() {
    if (is_in_attempt() && alarm_->has_failed()) {
      abort_communicator();
      return;
    }
    cudaStreamSynchronize(stream_.get());
    // The old one's probes would ask about a handle that is being freed.
    watchdog_ = make_watchdog();
    under_watch(*watchdog_, "closing NCCL", [&] { ncclCommDestroy(handle_); });
  }

  [[nodiscard]] bool is_in_attempt() const { return alarm_ != nullptr; }

  // NCCL works in place, since each shard lies where it expects it.
  void reduce_scatter(std::span<float> buffer, cudaStream_t producer) {
    const std::span<float> own = shard_of(buffer, rank_, size_);
    enqueue("NCCL's reduce-scatter", producer, [&] {
      return ncclReduceScatter(buffer.data(), own.data(), own.size(), ncclFloat, ncclSum, handle_,
                               stream_.get());
    });
  }

  void all_gather(std::span<float> buffer, cudaStream_t producer) {
    const std::span<float> own = shard_of(buffer, rank_, size_);
    enqueue("NCCL's all-gather", producer, [&] {
      return ncclAllGather(own.data(), buffer.data(), own.size(), ncclFloat, handle_,
                           stream_.get());
    });
  }

  void all_to_all(std::span<float> buffer, std::span<float> received, cudaStream_t producer) {
    enqueue("NCCL's all-to-all", producer, [&] {
      ncclResult_t status = ncclGroupStart();
      const auto note = [&](ncclResult_t latest) {
        if (status == ncclSuccess) status = latest;
      };
      for (int peer = 0; peer < size_; ++peer) {
        const std::span<float> outgoing = shard_of(buffer, peer, size_);
        note(ncclSend(outgoing.data(), outgoing.size(), ncclFloat, peer, handle_, stream_.get()));
        note(ncclRecv(shard_of(received, peer, size_).data(), outgoing.size(), ncclFloat, peer,
                      handle_, stream_.get()));
      }
      const ncclResult_t of_group = ncclGroupEnd();
      return status == ncclSuccess || status == ncclInProgress ? of_group : status;
    });
  }

  // `later` waits for what is queued on `earlier` now, whatever becomes of the event afterwards.
  void order(cudaStream_t earlier, cudaStream_t later) const {
    check(cudaEventRecord(fence_.get(), earlier));
    check(cudaStreamWaitEvent(later, fence_.get(), 0));
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

 private:
  using Call = std::function<ncclResult_t()>;

  // A peer that aborts shows as an error of NCCL's, which can overtake the alarm that explains it.
  static constexpr double kSecondsForAnAlarm = 2;

  [[nodiscard]] std::unique_ptr<Watchdog> make_watchdog() const {
    return std::make_unique<Watchdog>(options_.timeout_seconds, rank_, options_.advice);
  }

  [[nodiscard]] bool alarm_comes_within(double seconds) const {
    if (!is_in_attempt()) return false;
    for (const Stopwatch waited; !alarm_->is_raised();) {
      if (waited.seconds() >= seconds) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return true;
  }

  [[nodiscard]] ncclResult_t latest_status() const {
    ncclResult_t status = ncclSuccess;
    const ncclResult_t of_asking = ncclCommGetAsyncError(handle_, &status);
    return of_asking == ncclSuccess ? status : of_asking;
  }

  // The first call of a kind connects to the other ranks, and waits for them.
  void call(const char* operation, const Call& begin) {
    const auto in_turn = [&](const Call& one) {
      const std::scoped_lock lock(inside_nccl_);
      // There is no abort without an alarm, so this never uses a handle that is gone.
      return alarm_comes_within(0) ? ncclRemoteError : one();
    };
    ncclResult_t status = ncclSuccess;
    under_watch(*watchdog_, operation, [&] {
      status = in_turn(begin);
      while (status == ncclInProgress) {
        std::this_thread::yield();
        status = in_turn([&] { return latest_status(); });
      }
    });
    if (status == ncclSuccess) return;
    if (alarm_comes_within(kSecondsForAnAlarm)) alarm_->give_up();
    throw Error("{}: {}{}", operation, describe(status), options_.advice);
  }

  void enqueue(const char* operation, cudaStream_t producer, const Call& begin) {
    order(producer, stream_.get());
    call(operation, begin);
    const Event finished = make_event();
    check(cudaEventRecord(finished.get(), stream_.get()));
    watchdog_->watch(operation, [this, finished] { return is_over(finished); });
  }

  // On the watchdog's thread, because the main one may be waiting for the GPU.
  [[nodiscard]] bool is_over(const Event& event) {
    check(cudaSetDevice(device_));  // A new thread starts on GPU 0.
    ncclResult_t latest = ncclSuccess;
    if (const std::unique_lock lock(inside_nccl_, std::try_to_lock); lock && handle_ != nullptr)
      latest = latest_status();
    const bool has_failed = latest != ncclSuccess && latest != ncclInProgress;
    if (alarm_comes_within(has_failed ? kSecondsForAnAlarm : 0)) {
      abort_communicator();
      return true;
    }
    if (has_failed) check(latest);
    const cudaError_t status = cudaEventQuery(event.get());
    if (status != cudaErrorNotReady) check(status);
    return status == cudaSuccess;
  }

  // Ends the kernels that wait for a failed rank. The usual watchdog may be the caller.
  void abort_communicator() {
    under_watch(*make_watchdog(), "aborting NCCL", [&] {
      const std::scoped_lock lock(inside_nccl_);
      if (handle_ != nullptr) ncclCommAbort(std::exchange(handle_, nullptr));
    });
  }

  int rank_;
  int size_;
  Alarm* alarm_;
  NcclOptions options_;
  int device_ = current_device();
  std::shared_ptr<CUstream_st> stream_ = make_side_stream();
  Event fence_ = make_event();
  ncclComm_t handle_ = nullptr;
  std::mutex inside_nccl_;  // NCCL takes one thread at a time.
  std::unique_ptr<Watchdog> watchdog_ = make_watchdog();
};

NcclGroup::NcclGroup(const Communicator& ranks, const NcclOptions& options)
    : state_(std::make_shared<State>(ranks, options)) {
  // Not while unwinding: the peers would meet an error of NCCL's before they know the cause.
  if (Alarm* alarm = ranks.alarm()) alarm->defer([state = state_] { state->close(); });
  state_->start(ranks);
}

NcclGroup::~NcclGroup() {
  // After a failure the other ranks may never come, and the process is about to end.
  if (!state_->is_in_attempt() && std::uncaught_exceptions() == 0) state_->close();
}

void NcclGroup::reduce_scatter(std::span<float> buffer, void* stream) {
  state_->reduce_scatter(buffer, static_cast<cudaStream_t>(stream));
}

void NcclGroup::all_gather(std::span<float> buffer, void* stream) {
  state_->all_gather(buffer, static_cast<cudaStream_t>(stream));
}

void NcclGroup::all_to_all(std::span<float> buffer, std::span<float> received, void* stream) {
  state_->all_to_all(buffer, received, static_cast<cudaStream_t>(stream));
}

std::function<void()> NcclGroup::fence(void* stream) {
  const Event reached = make_event();
  check(cudaEventRecord(reached.get(), state_->stream()));
  return [=] { check(cudaStreamWaitEvent(static_cast<cudaStream_t>(stream), reached.get(), 0)); };
}

std::string nccl_version() {
  int code = 0;
  check(ncclGetVersion(&code));
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

}  // namespace nlptrain::comm
