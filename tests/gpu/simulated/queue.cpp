#include "gpu/simulated/queue.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/util/ScopeExit.h>

#include <utility>
#include <vector>

#include "gpu/simulated/faults.h"
#include "gpu/simulated/simulated.h"
#include "nlptrain/core/system.h"

namespace nlptrain::testing::simulated {
namespace {

class RecordedGraph final : public ops::Graph {
 public:
  void replay() const override {
    enqueue([this] {
      if (is_stubbed()) return;
      const at::AutoDispatchBelowADInplaceOrView no_history;
      for (const std::function<void()>& launch : launches) launch();
    });
  }

  std::vector<std::function<void()>> launches;
};

bool is_simulating = false;
RecordedGraph* being_captured = nullptr;

// Later work needs the shapes of earlier results, so all runs while it is captured, and is undone.
class Recorder final : public ops::GraphRecorder {
 public:
  Graphs capture(const std::function<void()>& work) override {
    const auto undo = c10::make_scope_exit([restore = snapshot_memory()] {
      being_captured = nullptr;
      simulate(restore);
    });
    cut();
    work();
    return std::exchange(graphs_, {});
  }

  void cut() override {
    auto graph = std::make_unique<RecordedGraph>();
    being_captured = graph.get();
    graphs_.push_back(std::move(graph));
  }

 private:
  Graphs graphs_;
};

}  // namespace

Tally& tally() {
  static Tally instance;
  return instance;
}

void simulate(const std::function<void()>& work) {
  const Stopwatch watch;
  const auto done = c10::make_scope_exit([&watch, was = std::exchange(is_simulating, true)] {
    is_simulating = was;
    if (!was) tally().device_seconds += watch.seconds();
  });
  work();
}

void enqueue(const std::function<void()>& work, const std::function<void()>& again) {
  if (is_host_calling()) ++tally().launches;
  if (is_host_calling() && is_capturing()) being_captured->launches.push_back(again ? again : work);
  simulate(work);
}

bool is_host_calling() {
  return !is_simulating;
}

bool is_capturing() {
  return being_captured != nullptr;
}

bool is_stubbed() {
  return has_fault("stubbed");
}

std::unique_ptr<ops::GraphRecorder> make_graph_recorder() {
  return std::make_unique<Recorder>();
}

}  // namespace nlptrain::testing::simulated
