#pragma once

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/system.h"

namespace nlptrain::bench {

inline void wait_for_all(const comm::Communicator& ranks) {
  comm::sum(ranks, 0);
}

/// One rank's seconds in collectives.
struct CollectiveSeconds {
  double waiting = 0;  ///< For slower ranks, before a bulk transfer.
  double reduce_scatter = 0;
  double all_gather = 0;
};

/// Passes every call on, and adds the time of the bulk transfers to `seconds`. Those have
/// `bulk_size` floats; smaller ones are part of an optimizer's own work.
///
/// The ranks meet before each bulk transfer, so that the wait for a slow rank is not taken for a
/// slow network.
class TimedCommunicator final : public comm::Communicator {
 public:
  TimedCommunicator(const comm::Communicator& ranks, std::size_t bulk_size,
                    CollectiveSeconds& seconds)
      : ranks_(ranks), bulk_size_(bulk_size), seconds_(seconds) {}

  void reduce_scatter(std::span<float> buffer) const override {
    time(buffer, &Communicator::reduce_scatter, seconds_.reduce_scatter);
  }

  void all_gather(std::span<float> buffer) const override {
    time(buffer, &Communicator::all_gather, seconds_.all_gather);
  }

  void add_shards(std::span<float> buffer, std::span<float> total) const override {
    ranks_.add_shards(buffer, total);
  }
  void transfer(std::span<std::byte> bytes, int source, int destination) const override {
    ranks_.transfer(bytes, source, destination);
  }
  [[nodiscard]] int rank() const override { return ranks_.rank(); }
  [[nodiscard]] int size() const override { return ranks_.size(); }
  [[nodiscard]] std::unique_ptr<Communicator> split(int colour) const override {
    return ranks_.split(colour);
  }
  [[nodiscard]] std::unique_ptr<Communicator> split_by_node() const override {
    return ranks_.split_by_node();
  }
  void broadcast(std::span<std::byte> bytes, int source) const override {
    ranks_.broadcast(bytes, source);
  }
  [[nodiscard]] std::vector<double> exchange(std::span<const double> values) const override {
    return ranks_.exchange(values);
  }
  [[nodiscard]] std::vector<std::string> gather(const std::string& message) const override {
    return ranks_.gather(message);
  }
  [[nodiscard]] std::string scatter(const std::vector<std::string>& messages) const override {
    return ranks_.scatter(messages);
  }

 private:
  void time(std::span<float> buffer, void (Communicator::*collective)(std::span<float>) const,
            double& seconds) const {
    const bool is_bulk = buffer.size() == bulk_size_;
    if (is_bulk && size() > 1) {
      const Stopwatch wait;
      wait_for_all(ranks_);
      seconds_.waiting += wait.seconds();
    }
    const Stopwatch watch;
    (ranks_.*collective)(buffer);
    if (is_bulk) seconds += watch.seconds();
  }

  const comm::Communicator& ranks_;
  std::size_t bulk_size_;
  CollectiveSeconds& seconds_;
};

}  // namespace nlptrain::bench
