#pragma once

#include <mpi.h>

#include <limits>
#include <mutex>

#include "nlptrain/comm/communicator.h"

namespace nlptrain::comm {

/// Held around every call to MPI, which the main thread and the heartbeat's take turns to make.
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

  [[nodiscard]] MPI_Comm handle() const { return handle_; }

  /// Waits for all ranks, and returns false if `seconds` pass first.
  bool meet(double seconds = std::numeric_limits<double>::infinity()) const;  // NOLINT(*-nodiscard)

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] std::unique_ptr<Communicator> split(int colour) const override;
  [[nodiscard]] std::unique_ptr<Communicator> split_by_node() const override;
  void reduce_scatter(std::span<float> buffer) const override;
  void all_gather(std::span<float> buffer) const override;
  void broadcast(std::span<std::byte> bytes, int source) const override;
  [[nodiscard]] std::vector<double> exchange(std::span<const double> values) const override;
  [[nodiscard]] std::vector<std::string> gather(const std::string& message) const override;
  [[nodiscard]] std::string scatter(const std::vector<std::string>& messages) const override;

 private:
  [[nodiscard]] std::span<float> shard(std::span<float> buffer, int owner) const;
  void swap_with_peers(int distance, std::span<const float> outgoing,
                       std::span<float> incoming) const;
  void send(const std::string& message, int destination) const;
  [[nodiscard]] std::string receive(int source) const;

  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace nlptrain::comm
