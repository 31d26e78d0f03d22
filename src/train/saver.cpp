#include "saver.h"

#include <utility>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/log.h"

namespace nlptrain::train {

void Saver::save(const checkpoint::RunState& state, Pace pace) {
  wait();
  since_save_ = {};
  // Amid skipped steps, the checkpoints from before the trouble began are the ones worth having.
  const std::int64_t keep = state.skipped_in_a_row == 0 ? config_.keep_checkpoints : 0;
  if (pace == Pace::kNow || !config_.save_in_background) {
    comm::on_root(ranks_, [&] { folder_.sync_metrics(); });
    checkpoints_.save(state, keep);
    log_saved(state.step);
    since_save_ = {};  // Or a slow disk could leave no time for training.
    return;
  }
  checkpoint::Checkpoints::Writing writing = checkpoints_.snapshot(state, keep);
  if (!writing) return;
  is_writing_ = true;
  thread_ = std::jthread(
      [this, writing = std::move(writing), step = state.step](const std::stop_token& stop) mutable {
        try {
          folder_.sync_metrics();
          writing(stop);
          log_saved(step);
        } catch (const std::exception&) {
          failure_ = std::current_exception();
        }
        writing = {};  // Removes what is left of a file that failed.
        is_writing_ = false;
      });
}

void Saver::wait() {
  comm::on_root(ranks_, [&] {
    if (thread_.joinable()) thread_.join();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  });
}

bool Saver::is_overdue() const {
  return ranks_.is_root() && !is_writing_ && config_.save_interval > 0 &&
         since_save_.seconds() >= config_.save_interval;
}

void Saver::log_saved(std::int64_t step) const {
  log::info("saved the checkpoint of step {} in {:.2f} s", step, since_save_.seconds());
}

}  // namespace nlptrain::train
