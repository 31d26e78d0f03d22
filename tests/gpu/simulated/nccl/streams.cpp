#include "streams.h"

#include <atomic>
#include <cstdint>
#include <deque>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.
inline namespace stand_in {

struct CUstream_st {
  std::deque<std::function<void()>> waiting;
  std::int64_t queued = 0;
  std::atomic<std::int64_t> done = 0;  // The watchdog's thread reads it.

  void run_until(std::int64_t count) {
    for (; done < count; ++done) {
      waiting.front()();
      waiting.pop_front();
    }
  }
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  std::int64_t after = 0;
};

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/,
                                         int /*priority*/) {
  *stream = new CUstream_st();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  stream->run_until(stream->queued);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t event, unsigned /*flags*/) {
  if (event->stream != nullptr) event->stream->run_until(event->after);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st();
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  *event = {stream, stream != nullptr ? stream->queued : 0};
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return event->stream == nullptr || event->stream->done >= event->after ? cudaSuccess
                                                                         : cudaErrorNotReady;
}

}  // namespace stand_in
// NOLINTEND(readability-identifier-naming)

namespace nlptrain::testing::simulated {

void queue_on(cudaStream_t stream, std::function<void()> work) {
  stream->waiting.push_back(std::move(work));
  ++stream->queued;
}

}  // namespace nlptrain::testing::simulated
