#include "nccl.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <set>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "card.h"
#include "gpu/simulated/faults.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "streams.h"

namespace nlptrain::testing::simulated {
namespace {

constexpr int kMostRanks = 8;
constexpr std::size_t kSlotFloats = 1 << 16;

// A communicator's shared memory, which starts as zeros.
struct Board {
  struct Seat {
    std::atomic<std::size_t> gpu;  // A hash of host and card, once the rank has come.
    std::atomic<std::int64_t> meetings;
    std::array<float, kSlotFloats> slot;
  };
  std::atomic<bool> has_lost_a_rank;
  std::array<Seat, kMostRanks> seats;
};

void require_of_caller(bool holds, const char* rule) {
  if (holds) return;
  log::failure(fmt::format("NCCL's rule is broken: {}", rule));
  std::abort();
}

const char*& last_error() {
  static const char* text = "";
  return text;
}

Board* map_board(const char* path) {
  const Descriptor file(::open(path, O_RDWR | O_CLOEXEC));
  void* memory = ::mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) throw Error("{}: {}", path, system_error_text());
  return static_cast<Board*>(memory);
}

void pause_briefly() {
  std::this_thread::sleep_for(std::chrono::microseconds(20));
}

}  // namespace

Card& card() {
  static Card instance;
  return instance;
}

}  // namespace nlptrain::testing::simulated

// NOLINTBEGIN(readability-identifier-naming): these are NCCL's names.
inline namespace stand_in {

using namespace nlptrain;
using namespace nlptrain::testing::simulated;

// Never freed, so that a use after its end is seen.
struct ncclComm {
  Board* board;
  int rank;
  int ranks;
  bool is_blocking;
  std::function<ncclResult_t()> unfinished;  // The rest of a call; it says how far it has come.
  ncclResult_t status = ncclSuccess;
  std::atomic<bool> has_ended = false;
  std::atomic<int> threads_inside = 0;

  [[nodiscard]] std::span<Board::Seat> seats() const {
    return std::span(board->seats).first(ranks);
  }

  ncclResult_t enter(const std::function<ncclResult_t()>& work) {
    require_of_caller(!has_ended, "no call after an abort or a destruction");
    require_of_caller(++threads_inside == 1, "one thread at a time");
    const ncclResult_t result = work();
    --threads_inside;
    return result;
  }

  ncclResult_t advance() {
    if (status == ncclInProgress) status = unfinished();
    return board->has_lost_a_rank ? ncclRemoteError : status;
  }

  ncclResult_t begin(const std::function<ncclResult_t()>& rest) {
    return enter([&] {
      require_of_caller(status != ncclInProgress, "no call while the last one is in progress");
      unfinished = rest;
      status = ncclInProgress;
      while (is_blocking && advance() == ncclInProgress) pause_briefly();
      return status;
    });
  }

  [[nodiscard]] ncclResult_t greet() const {
    std::set<std::size_t> gpus;
    for (const Board::Seat& seat : seats()) gpus.insert(seat.gpu);
    if (gpus.contains(0)) return ncclInProgress;
    if (std::cmp_equal(gpus.size(), ranks)) return ncclSuccess;
    last_error() = "Duplicate GPU detected";
    return ncclInvalidUsage;
  }

  // False if this rank aborts before all have come.
  [[nodiscard]] bool meet() const {
    const std::int64_t meeting = ++seats()[rank].meetings;
    for (const Board::Seat& seat : seats()) {
      while (seat.meetings < meeting && !has_ended) pause_briefly();
    }
    return !has_ended;
  }

  // Each rank offers its `buffer` piece by piece, and `take` sees the offer of each for an index.
  using Take = std::function<void(std::size_t index, int from, float offer)>;
  [[nodiscard]] bool trade(std::span<const float> buffer, const Take& take) const {
    for (std::size_t first = 0; first < buffer.size(); first += kSlotFloats) {
      const std::size_t count = std::min(kSlotFloats, buffer.size() - first);
      std::ranges::copy(buffer.subspan(first, count), seats()[rank].slot.begin());
      if (!meet()) return false;
      for (int from = 0; from < ranks; ++from) {
        for (std::size_t i = 0; i < count; ++i) take(first + i, from, seats()[from].slot[i]);
      }
      if (!meet()) return false;
    }
    return true;
  }

  // `output` starts as zeros, for `take` to add to. An abort leaves garbage in it.
  ncclResult_t enqueue(std::span<const float> input, std::span<float> output, const char* name,
                       cudaStream_t stream, const Take& take) {
    const auto transfer = [=, this, as_queued = std::vector(input.begin(), input.end())] {
      require_of_caller(std::memcmp(input.data(), as_queued.data(), input.size_bytes()) == 0,
                        "no write to a buffer that a collective has");
      std::ranges::fill(output, 0);
      if (!trade(as_queued, take))
        std::ranges::fill(output, std::numeric_limits<float>::quiet_NaN());
      if (has_fault(name)) output.back() += 1;
    };
    return begin([=] {
      queue_on(stream, transfer);
      return ncclSuccess;
    });
  }
};

ncclResult_t ncclGetVersion(int* version) {
  *version = 0;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t status) {
  constexpr std::array kTexts{"no error", "unhandled cuda error", "invalid usage",
                              "remote process exited", "in progress"};
  return kTexts.at(status);
}

const char* ncclGetLastError(ncclComm_t /*comm*/) {
  return last_error();
}

// Memory with no name, which goes with the processes however they end.
ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  const int file = ::memfd_create("nccl", MFD_CLOEXEC);
  if (::ftruncate(file, sizeof(Board)) != 0) throw Error("{}", system_error_text());
  *fmt::format_to(id->internal.data(), "/proc/{}/fd/{}", ::getpid(), file) = '\0';
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank,
                                    const ncclConfig_t* config) {
  require_of_caller(ranks <= kMostRanks, "the stand-in takes few ranks");
  if (card().is_all_cached || has_fault("no peer access")) {
    last_error() = card().is_all_cached ? "out of memory" : "invalid device ordinal";
    return ncclUnhandledCudaError;
  }
  *comm = new ncclComm{map_board(id.internal.data()), rank, ranks, config->blocking != 0};
  const std::string gpu = environment_variable("NCCL_HOSTID").value_or("") + " " + card().identity;
  (*comm)->seats()[rank].gpu = std::hash<std::string>()(gpu);
  return (*comm)->begin([made = *comm] { return made->greet(); });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* status) {
  *status = comm->enter([&] { return comm->advance(); });
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  require_of_caller(!comm->is_blocking, "only a non-blocking communicator is safe to abort");
  comm->board->has_lost_a_rank = true;
  return ncclCommDestroy(comm);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (comm == nullptr) return ncclSuccess;
  return comm->enter([&] {
    comm->has_ended = true;
    return ncclSuccess;
  });
}

ncclResult_t ncclReduceScatter(const float* whole, float* own, std::size_t count,
                               ncclDataType_t /*type*/, ncclRedOp_t /*sum*/, ncclComm_t comm,
                               cudaStream_t stream) {
  const std::size_t first = count * comm->rank;
  return comm->enqueue({whole, count * comm->ranks}, {own, count}, "reduce-scatter", stream,
                       [=](std::size_t index, int /*from*/, float offer) {
                         if (index >= first && index < first + count) own[index - first] += offer;
                       });
}

namespace {

struct Exchange {
  std::span<const float> sent;
  std::span<float> received;
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
};

Exchange& open_exchange() {
  static Exchange exchange;
  return exchange;
}

template <class Value>
void extend(std::span<Value>& whole, Value* part, std::size_t count, int peer) {
  require_of_caller(
      whole.size() == count * peer && (peer == 0 || part == whole.data() + whole.size()),
      "the stand-in takes shards in order");
  whole = {peer == 0 ? part : whole.data(), whole.size() + count};
}

}  // namespace

ncclResult_t ncclGroupStart() {
  open_exchange() = {};
  return ncclSuccess;
}

ncclResult_t ncclSend(const float* data, std::size_t count, ncclDataType_t /*type*/, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  extend(open_exchange().sent, data, count, peer);
  open_exchange().comm = comm;
  open_exchange().stream = stream;
  return ncclSuccess;
}

ncclResult_t ncclRecv(float* data, std::size_t count, ncclDataType_t /*type*/, int peer,
                      ncclComm_t /*comm*/, cudaStream_t /*stream*/) {
  extend(open_exchange().received, data, count, peer);
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  const Exchange all = open_exchange();
  const std::size_t count = all.sent.size() / all.comm->ranks;
  const std::size_t first = count * all.comm->rank;
  return all.comm->enqueue(all.sent, all.received, "all-to-all", all.stream,
                           [=](std::size_t index, int from, float offer) {
                             if (index >= first && index < first + count)
                               all.received[from * count + index - first] = offer;
                           });
}

ncclResult_t ncclAllGather(const float* own, float* whole, std::size_t count,
                           ncclDataType_t /*type*/, ncclComm_t comm, cudaStream_t stream) {
  return comm->enqueue(
      {own, count}, {whole, count * comm->ranks}, "all-gather", stream,
      [=](std::size_t index, int from, float offer) { whole[from * count + index] = offer; });
}

}  // namespace stand_in
// NOLINTEND(readability-identifier-naming)
