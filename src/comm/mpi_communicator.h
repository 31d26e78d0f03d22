#pragma once

#include <mpi.h>

#include <limits>
#include <mutex>
#include <optional>
#include <stdexcept>

#include "nlptrain/comm/communicator.h"

namespace nlptrain::comm {

/// Unwinds a rank whose peer has failed.
class Abandoned : public std::runtime_error {
 public:
  Abandoned() : std::runtime_error("another rank has failed") {}
};

/// Held around every call to MPI, which all threads take turns to make.
/// Never hold it while waiting for another rank.
std::timed_mutex& mpi_mutex();

/// Logs the failure, from any rank and thread, and ends all ranks that can be reached.
[[noreturn]] void abort_job(int status, std::string_view message);

/// Waits for the requests, and returns false if `seconds` pass first. After a short spin it sleeps
/// between polls, so ranks that wait through a download or a checkpoint leave their cores free.
bool wait_for(std::span<MPI_Request> requests,
              double seconds = std::numeric_limits<double>::infinity());

class MpiCommunicator final : public Communicator {
 public:
  /// Takes ownership of `handle`.
  explicit MpiCommunicator(MPI_Comm handle);
  ~MpiCommunicator() override;

  /// The same ranks, on a communicator of their own. Collective.
  static std::unique_ptr<MpiCommunicator> copy_of(const Communicator& ranks);

  [[nodiscard]] MPI_Comm handle() const { return handle_; }

  /// From now on its waits, and those of groups split from it, end with `Abandoned` at an alarm.
  void heed(std::shared_ptr<Alarm> alarm) { alarm_ = std::move(alarm); }

  // Messages between two ranks.
  void send(const std::string& message, int destination) const;
  [[nodiscard]] std::string receive(int source) const;
  /// A `send` of no text that does not wait.
  [[nodiscard]] MPI_Request start_empty_message(int destination) const;
  /// A rank whose message has come, if any has.
  [[nodiscard]] std::optional<int> waiting_sender() const;

  /// Waits for all ranks, and returns false if `seconds` pass first. Under an alarm there is no
  /// limit.
  bool meet(double seconds = std::numeric_limits<double>::infinity()) const;  // NOLINT(*-nodiscard)

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] Alarm* alarm() const override { return alarm_.get(); }
  [[nodiscard]] std::unique_ptr<Communicator> split(int colour) const override;
  [[nodiscard]] std::unique_ptr<Communicator> split_by_node() const override;
  void reduce_scatter(std::span<float> buffer) const override;
  void add_shards(std::span<float> buffer, std::span<float> total) const override;
  void all_gather(std::span<float> buffer) const override;
  void transfer(std::span<std::byte> bytes, int source, int destination) const override;
  void broadcast(std::span<std::byte> bytes, int source) const override;
  [[nodiscard]] std::vector<double> exchange(std::span<const double> values) const override;
  [[nodiscard]] std::vector<std::string> gather(const std::string& message) const override;
  [[nodiscard]] std::string scatter(const std::vector<std::string>& messages) const override;

 private:
  [[nodiscard]] std::span<float> shard(std::span<float> buffer, int owner) const;
  void swap_with_peers(int distance, std::span<const float> outgoing,
                       std::span<float> incoming) const;
  void send_bytes(std::span<const std::byte> bytes, int destination) const;
  void receive_bytes(std::span<std::byte> bytes, int source) const;
  [[nodiscard]] std::unique_ptr<Communicator> adopt(MPI_Comm group) const;

  /// What is to become of an operation that is under way at an alarm.
  enum class Undo : std::uint8_t { kLeave, kCancelFirst };
  /// Starts `kCount` operations, and waits for them.
  template <std::size_t kCount = 1, class Start>
  void complete(Undo undo, const Start& start) const;
  template <class Start>
  void complete_collective(std::span<std::byte> bytes, const Start& start) const;

  MPI_Comm handle_;
  std::shared_ptr<Alarm> alarm_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace nlptrain::comm
