#include "saver.h"

#include <algorithm>
#include <utility>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/log.h"

namespace nlptrain::train {

namespace {

constexpr double kShareOfTime = 0.02;
constexpr double kShortestInterval = 30;
constexpr double kIntervalIfAllAreKept = 900;

// `ulimit` counts address space, of which later steps may need a little more.
bool can_reserve(std::int64_t bytes) {
  constexpr std::size_t kSpareBytes = std::size_t{300} << 20U;
  try {
    const Pages untouched(bytes + kSpareBytes);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

// Of weights and two moments, on a slow disk.
double guess_seconds(const nn::Parameters& parameters) {
  constexpr double kBytesPerSecond = 500e6;
  return 3.0 * static_cast<double>(parameters.values().nbytes()) / kBytesPerSecond;
}

}  // namespace

Saver::Saver(checkpoint::Checkpoints& checkpoints, RunFolder& folder, const Run& run)
    : ranks_(run.ranks),
      config_(run.config.train),
      parameters_(run.task.parameters()),
      ranks_on_node_(run.ranks_on_node),
      checkpoints_(checkpoints),
      folder_(folder),
      cost_seconds_(guess_seconds(parameters_)) {}

// Linux would grant the memory, and kill the job once it was used. Collective.
bool Saver::has_room_for_copy() {
  if (has_room_) return *has_room_;
  constexpr double kUsableShare = 0.9;
  const bool is_sharded = checkpoints_.is_sharded();
  const auto copy = static_cast<double>(checkpoints_.snapshot_bytes());
  const auto used = static_cast<double>(peak_memory_bytes());
  // One file would put a whole sharded model on the root.
  const bool fits = (is_sharded || ranks_.size() == 1 || !parameters_.placement().shards_layers) &&
                    can_reserve(checkpoints_.snapshot_bytes()) &&
                    used * ranks_on_node_ + copy * (is_sharded ? ranks_on_node_ : 1) <
                        kUsableShare * static_cast<double>(memory_limit_bytes());
  has_room_ = comm::sum(ranks_, fits || copy == 0 ? 0 : 1) == 0;
  if (!*has_room_)
    log::info("there is no room for a copy of the state, so training waits for each checkpoint");
  return *has_room_;
}

void Saver::save(const checkpoint::RunState& state, Pace pace) {
  wait();
  since_save_ = {};
  // Amid skipped steps, the checkpoints from before the trouble began are the ones worth having.
  const std::int64_t keep = state.skipped_in_a_row == 0 ? config_.keep_checkpoints : 0;
  if (pace == Pace::kNow || !config_.save_in_background || !has_room_for_copy()) {
    comm::on_root(ranks_, [&] { folder_.sync_metrics(); });
    checkpoints_.save(state, keep);
    note_saved(state.step, since_save_.seconds());
    since_save_ = {};  // Or a slow disk could leave no time for training.
    return;
  }

  checkpoint::Checkpoints::Writing writing = checkpoints_.snapshot(state, keep);
  if (!writing) return;
  const bool is_sharded = checkpoints_.is_sharded();
  if (is_sharded) unpublished_step_ = state.step;
  is_writing_ = true;
  thread_ = std::jthread([this, writing = std::move(writing), step = state.step,
                          is_sharded](const std::stop_token& stop) mutable {
    try {
      if (ranks_.is_root()) folder_.sync_metrics();
      writing(stop);
      cost_seconds_ = since_save_.seconds();
      if (!is_sharded) note_saved(step, cost_seconds_);
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    writing = {};  // Removes what is left of a file that failed.
    is_writing_ = false;
  });
}

void Saver::wait() {
  comm::on_all(ranks_, [&] {
    if (thread_.joinable()) thread_.join();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  });
  const std::optional<std::int64_t> step = std::exchange(unpublished_step_, std::nullopt);
  if (!step) return;
  const Stopwatch publishing;
  checkpoints_.publish_shards();
  note_saved(*step, comm::largest(ranks_, cost_seconds_) + publishing.seconds());
}

// All the time of a save counts, since writing in the background slows training too.
double Saver::interval() const {
  const double least = config_.keep_checkpoints == 0 ? kIntervalIfAllAreKept : kShortestInterval;
  return config_.save_interval.value_or(std::max(least, cost_seconds_ / kShareOfTime));
}

bool Saver::is_overdue() const {
  return ranks_.is_root() && !is_writing_ && !unpublished_step_ && interval() > 0 &&
         since_save_.seconds() >= interval();
}

void Saver::note_saved(std::int64_t step, double seconds) {
  cost_seconds_ = seconds;
  log::info("saved the checkpoint of step {} in {:.2f} s", step, seconds);
}

}  // namespace nlptrain::train
