#include "mpi_communicator.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "nlptrain/comm/alarm.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "shards.h"

namespace nlptrain::comm {
namespace {

constexpr int kBulkTag = 1;
constexpr int kMessageTag = 2;

// MPI counts are `int`, so everything travels in pieces.
constexpr std::size_t kPieceBytes = std::size_t{1} << 26U;
// Small enough that a received piece is still in the cache when it is added.
constexpr std::size_t kPieceFloats = std::size_t{1} << 18U;

template <class Work>
void for_each_piece(std::size_t size, std::size_t piece, const Work& work) {
  for (std::size_t begin = 0; begin < size; begin += piece) {
    work(begin, std::min(piece, size - begin));
  }
}

template <class Calls>
void in_turn(const Calls& calls) {
  const std::scoped_lock lock(mpi_mutex());
  calls();
}

}  // namespace

std::timed_mutex& mpi_mutex() {
  static std::timed_mutex mutex;
  return mutex;
}

void abort_job(int status, std::string_view message) {
  // The log's disk or the launcher may be what is stuck.
  constexpr unsigned kSecondsToAbort = 10;
  ::alarm(kSecondsToAbort);
  log::failure(message);
  if (mpi_mutex().try_lock_for(std::chrono::seconds(1))) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

bool wait_for(std::span<MPI_Request> requests, double seconds) {
  constexpr double kSpinSeconds = 0.02;
  const Stopwatch waited;
  while (true) {
    int done = 0;
    in_turn([&] {
      MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    });
    if (done != 0) return true;
    const double elapsed = waited.seconds();
    if (elapsed > seconds) return false;
    if (elapsed > kSpinSeconds) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    } else {
      std::this_thread::yield();
    }
  }
}

MpiCommunicator::MpiCommunicator(MPI_Comm handle) : handle_(handle) {
  const std::scoped_lock lock(mpi_mutex());
  MPI_Comm_rank(handle_, &rank_);
  MPI_Comm_size(handle_, &size_);
}

MpiCommunicator::~MpiCommunicator() {
  // Messages that were never received would turn up in a later communicator with the same number.
  if (alarm_ && (alarm_->has_failed() || std::uncaught_exceptions() > 0)) return;
  in_turn([&] { MPI_Comm_free(&handle_); });
}

std::unique_ptr<MpiCommunicator> MpiCommunicator::copy_of(const Communicator& ranks) {
  std::unique_ptr<Communicator> copy = ranks.split(0);
  auto& typed = dynamic_cast<MpiCommunicator&>(*copy);
  std::ignore = copy.release();
  return std::unique_ptr<MpiCommunicator>(&typed);
}

template <std::size_t kCount, class Start>
void MpiCommunicator::complete(Undo undo, const Start& start) const {
  constexpr double kSecondsBetweenLooks = 0.25;
  if (alarm_ && alarm_->is_concluded()) throw Abandoned();
  std::array<MPI_Request, kCount> requests{};
  in_turn([&] { start(requests.data()); });
  if (!alarm_) wait_for(requests);
  while (alarm_ && !wait_for(requests, kSecondsBetweenLooks)) {
    if (!alarm_->is_raised()) continue;
    if (undo == Undo::kCancelFirst) {
      in_turn([&] { MPI_Cancel(requests.data()); });
      wait_for(std::span(requests).first(1));
    }
    // Once all ranks are here none is receiving, so the bytes of an unfinished send are never read.
    alarm_->give_up();
  }
}

// A collective cannot be cancelled, and may write long after it was given up. So under an alarm it
// works on a copy, which is then left to it.
template <class Start>
void MpiCommunicator::complete_collective(std::span<std::byte> bytes, const Start& start) const {
  if (!alarm_ || size_ == 1) {
    complete(Undo::kLeave, [&](MPI_Request* request) { start(bytes.data(), request); });
    return;
  }
  static std::vector<std::vector<std::byte>> given_up;
  std::vector<std::byte> copy(bytes.begin(), bytes.end());
  try {
    complete(Undo::kLeave, [&](MPI_Request* request) { start(copy.data(), request); });
  } catch (const Abandoned&) {
    given_up.push_back(std::move(copy));
    throw;
  }
  std::ranges::copy(copy, bytes.begin());
}

std::unique_ptr<Communicator> MpiCommunicator::adopt(MPI_Comm group) const {
  auto adopted = std::make_unique<MpiCommunicator>(group);
  adopted->heed(alarm_);
  return adopted;
}

bool MpiCommunicator::meet(double seconds) const {
  if (alarm_) {
    complete(Undo::kLeave, [&](MPI_Request* request) { MPI_Ibarrier(handle_, request); });
    return true;
  }
  MPI_Request everyone = MPI_REQUEST_NULL;
  in_turn([&] { MPI_Ibarrier(handle_, &everyone); });
  return wait_for({&everyone, 1}, seconds);
}

// Splitting blocks, so the ranks meet first.
std::unique_ptr<Communicator> MpiCommunicator::split(int colour) const {
  MPI_Comm group = MPI_COMM_NULL;
  meet();
  in_turn([&] { MPI_Comm_split(handle_, colour, rank_, &group); });
  return adopt(group);
}

std::unique_ptr<Communicator> MpiCommunicator::split_by_node() const {
  MPI_Comm group = MPI_COMM_NULL;
  meet();
  in_turn(
      [&] { MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &group); });
  return adopt(group);
}

std::span<float> MpiCommunicator::shard(std::span<float> buffer, int owner) const {
  return shard_of(buffer, (owner + size_) % size_, size_);
}

// Sends to the rank `distance` above this one and receives from the rank as far below.
void MpiCommunicator::swap_with_peers(int distance, std::span<const float> outgoing,
                                      std::span<float> incoming) const {
  complete<2>(Undo::kCancelFirst, [&](MPI_Request* requests) {
    MPI_Irecv(incoming.data(), static_cast<int>(incoming.size()), MPI_FLOAT,
              (rank_ - distance + size_) % size_, kBulkTag, handle_, &requests[0]);
    MPI_Isend(outgoing.data(), static_cast<int>(outgoing.size()), MPI_FLOAT,
              (rank_ + distance) % size_, kBulkTag, handle_, &requests[1]);
  });
}

// Pairwise exchange rather than MPI_Reduce_scatter, which needs a second whole buffer and leaves
// the order of additions, and so the bits of the result, to the site's tuning.
void MpiCommunicator::reduce_scatter(std::span<float> buffer) const {
  if (size_ == 1) return;
  const std::span<float> own = shard(buffer, rank_);
  std::vector<float> received(std::min(kPieceFloats, own.size()));
  for_each_piece(own.size(), kPieceFloats, [&](std::size_t begin, std::size_t count) {
    for (int distance = 1; distance < size_; ++distance) {
      swap_with_peers(distance, shard(buffer, rank_ + distance).subspan(begin, count),
                      std::span(received).first(count));
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i) own[begin + i] += received[i];
    }
  });
}

void MpiCommunicator::add_shards(std::span<float> buffer, std::span<float> total) const {
  // A piece from every rank is held at once, so on many ranks the pieces are smaller.
  constexpr std::size_t kMostHeld = 16 * kPieceFloats;
  const std::size_t piece = std::min({kPieceFloats, kMostHeld / size_, total.size()});
  std::vector<float> received(piece * size_);
  for_each_piece(total.size(), piece, [&](std::size_t begin, std::size_t count) {
    for (int distance = 1; distance < size_; ++distance) {
      swap_with_peers(distance, shard(buffer, rank_ + distance).subspan(begin, count),
                      shard(received, rank_ - distance).first(count));
    }
    for (int source = 0; source < size_; ++source) {
      const std::span<const float> terms =
          source == rank_ ? shard(buffer, rank_).subspan(begin) : shard(received, source);
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i) total[begin + i] += terms[i];
    }
  });
}

void MpiCommunicator::all_gather(std::span<float> buffer) const {
  const std::span<float> own = shard(buffer, rank_);
  for_each_piece(own.size(), kPieceFloats, [&](std::size_t begin, std::size_t count) {
    for (int distance = 1; distance < size_; ++distance) {
      swap_with_peers(distance, own.subspan(begin, count),
                      shard(buffer, rank_ - distance).subspan(begin, count));
    }
  });
}

void MpiCommunicator::broadcast(std::span<std::byte> bytes, int source) const {
  for_each_piece(bytes.size(), kPieceBytes, [&](std::size_t begin, std::size_t count) {
    complete_collective(bytes.subspan(begin, count), [&](void* piece, MPI_Request* request) {
      MPI_Ibcast(piece, static_cast<int>(count), MPI_BYTE, source, handle_, request);
    });
  });
}

std::vector<double> MpiCommunicator::exchange(std::span<const double> values) const {
  std::vector<double> all(values.size() * size_);
  const int count = static_cast<int>(values.size());
  std::ranges::copy(values, all.begin() + (std::ptrdiff_t{rank_} * count));
  complete_collective(
      std::as_writable_bytes(std::span(all)), [&](void* bytes, MPI_Request* request) {
        MPI_Iallgather(MPI_IN_PLACE, count, MPI_DOUBLE, bytes, count, MPI_DOUBLE, handle_, request);
      });
  return all;
}

void MpiCommunicator::send_bytes(std::span<const std::byte> bytes, int destination) const {
  for_each_piece(bytes.size(), kPieceBytes, [&](std::size_t begin, std::size_t count) {
    complete(Undo::kLeave, [&](MPI_Request* request) {
      MPI_Isend(&bytes[begin], static_cast<int>(count), MPI_BYTE, destination, kMessageTag, handle_,
                request);
    });
  });
}

void MpiCommunicator::receive_bytes(std::span<std::byte> bytes, int source) const {
  for_each_piece(bytes.size(), kPieceBytes, [&](std::size_t begin, std::size_t count) {
    complete(Undo::kCancelFirst, [&](MPI_Request* request) {
      MPI_Irecv(&bytes[begin], static_cast<int>(count), MPI_BYTE, source, kMessageTag, handle_,
                request);
    });
  });
}

void MpiCommunicator::transfer(std::span<std::byte> bytes, int source, int destination) const {
  rank_ == source ? send_bytes(bytes, destination) : receive_bytes(bytes, source);
}

void MpiCommunicator::send(const std::string& message, int destination) const {
  const std::uint64_t length = message.size();
  send_bytes(std::as_bytes(std::span(&length, 1)), destination);
  send_bytes(std::as_bytes(std::span(message)), destination);
}

std::string MpiCommunicator::receive(int source) const {
  std::uint64_t length = 0;
  receive_bytes(std::as_writable_bytes(std::span(&length, 1)), source);
  std::string message(length, '\0');
  receive_bytes(std::as_writable_bytes(std::span(message)), source);
  return message;
}

MPI_Request MpiCommunicator::start_empty_message(int destination) const {
  static constexpr std::uint64_t kLength = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  in_turn([&] {
    MPI_Isend(&kLength, sizeof kLength, MPI_BYTE, destination, kMessageTag, handle_, &request);
  });
  return request;
}

std::optional<int> MpiCommunicator::waiting_sender() const {
  int found = 0;
  MPI_Status status{};
  in_turn([&] { MPI_Iprobe(MPI_ANY_SOURCE, kMessageTag, handle_, &found, &status); });
  return found != 0 ? std::optional(status.MPI_SOURCE) : std::nullopt;
}

std::vector<std::string> MpiCommunicator::gather(const std::string& message) const {
  if (!is_root()) {
    send(message, 0);
    return {};
  }
  std::vector<std::string> messages{message};
  for (int source = 1; source < size_; ++source) messages.push_back(receive(source));
  return messages;
}

std::string MpiCommunicator::scatter(const std::vector<std::string>& messages) const {
  if (!is_root()) return receive(0);
  for (int destination = 1; destination < size_; ++destination) {
    send(messages.at(destination), destination);
  }
  return messages.at(0);
}

}  // namespace nlptrain::comm
