#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace nlptrain::comm {

class Alarm;

/// A group of ranks. Every member must make the same calls in the same order.
/// "The root" is rank 0 of this group, which need not be rank 0 of the job.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] bool is_root() const { return rank() == 0; }
  /// That of the `attempt` which this group serves; null outside one.
  [[nodiscard]] virtual Alarm* alarm() const { return nullptr; }

  /// The group of ranks that pass the same colour, in their present order.
  [[nodiscard]] virtual std::unique_ptr<Communicator> split(int colour) const = 0;
  /// The group of ranks on this node.
  [[nodiscard]] virtual std::unique_ptr<Communicator> split_by_node() const = 0;

  // Bulk transfers. `buffer` is `size()` equal shards, and rank r owns shard r.
  // `NcclGroup` has the like for GPU memory.

  /// Leaves in each rank's own shard the sum of that shard over the ranks, added in a fixed order.
  virtual void reduce_scatter(std::span<float> buffer) const = 0;
  /// Adds this rank's shard of every rank's `buffer` to `total`, one after another from rank 0 up.
  virtual void add_shards(std::span<float> buffer, std::span<float> total) const = 0;
  /// Fills every shard from its owner.
  virtual void all_gather(std::span<float> buffer) const = 0;

  // Messages in host memory.

  /// Copies `bytes` of rank `source` to all ranks.
  virtual void broadcast(std::span<std::byte> bytes, int source) const = 0;
  /// Copies them to one other rank. Only those two call it.
  virtual void transfer(std::span<std::byte> bytes, int source, int destination) const = 0;
  /// Each rank's `values`, end to end in rank order, on every rank. All pass as many.
  [[nodiscard]] virtual std::vector<double> exchange(std::span<const double> values) const = 0;
  /// Each rank's message on the root, and nothing on the others.
  [[nodiscard]] virtual std::vector<std::string> gather(const std::string& message) const = 0;
  /// This rank's one of the root's `messages`.
  [[nodiscard]] virtual std::string scatter(const std::vector<std::string>& messages) const = 0;
};

}  // namespace nlptrain::comm
