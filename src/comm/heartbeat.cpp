#include "heartbeat.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::comm {
namespace {

constexpr std::chrono::milliseconds kPatrolPause(50);
constexpr int kBeatTag = 3;
constexpr double kBeatsPerTimeout = 10;
constexpr double kLongestSecondsBetweenBeats = 5;
// What other ranks leave the one that should report, so that a cause is named once.
constexpr double kHeadStartSeconds = 5;
constexpr double kSecondsForStartUpToStop = 3;

}  // namespace

Heartbeat::Heartbeat(MPI_Comm handle) : ranks_(handle) {
  const std::vector<std::string> hosts = ranks_.gather(host_name());
  const std::string roots_host = broadcast_text(ranks_, host_name());
  if (!ranks_.is_root()) peers_.push_back({.rank = 0, .host = roots_host});
  for (int rank = 1; rank < std::ssize(hosts); ++rank)
    peers_.push_back({.rank = rank, .host = hosts[rank]});

  thread_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!sleep.wait_for(lock, stop, kPatrolPause, [&] { return stop.stop_requested(); }))
      patrol();
  });
}

Heartbeat::~Heartbeat() {
  thread_.request_stop();
  thread_.join();
  is_leaving_ = true;
  const auto is_done = [](const Peer& peer) {
    return peer.has_left && peer.sent.is_last && peer.sending == MPI_REQUEST_NULL;
  };
  for (patrol(); !std::ranges::all_of(peers_, is_done); patrol())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void Heartbeat::patrol() {
  // Time that this process slept through, as when a whole job is suspended, is no peer's fault.
  constexpr double kLongestTickSeconds = 0.25;
  const double elapsed = std::min(std::exchange(since_patrol_, {}).seconds(), kLongestTickSeconds);
  end_job_if_start_up_ignores_stop(elapsed);
  if (peers_.empty()) return;

  if (const std::unique_lock lock(mpi_mutex(), kPatrolPause); lock.owns_lock()) {
    locked_out_ = 0;
    const bool is_new_timeout = timeout_ != wanted_timeout_;
    if (is_new_timeout) timeout_ = wanted_timeout_;
    for (Peer& peer : peers_) {
      peer.silence = peer.has_left || is_new_timeout ? 0 : peer.silence + elapsed;
      send_beat(peer);
    }
    receive_beats();
  } else {
    locked_out_ += elapsed;
  }
  end_job_if_silent();
}

void Heartbeat::receive_beats() {
  // A probe that finds nothing moves messages along, so the next one may find some.
  for (int misses = 0; misses < 2;) {
    int found = 0;
    MPI_Status status{};
    MPI_Iprobe(MPI_ANY_SOURCE, kBeatTag, ranks_.handle(), &found, &status);
    misses = found != 0 ? 0 : misses + 1;
    if (found == 0) continue;
    Beat beat;
    MPI_Recv(&beat, sizeof beat, MPI_BYTE, status.MPI_SOURCE, kBeatTag, ranks_.handle(),
             MPI_STATUS_IGNORE);
    Peer& peer = peers_.at(ranks_.is_root() ? status.MPI_SOURCE - 1 : 0);
    peer.silence = 0;
    peer.has_left = beat.is_last;
    request_stop(beat.stop);
  }
}

void Heartbeat::send_beat(Peer& peer) const {
  int is_free = 0;
  MPI_Test(&peer.sending, &is_free, MPI_STATUS_IGNORE);
  if (is_free == 0 || peer.sent.is_last) return;
  const Beat beat{requested_stop(), is_leaving_};
  const double interval = std::min(timeout_ / kBeatsPerTimeout, kLongestSecondsBetweenBeats);
  if (beat == peer.sent && peer.since_sent.seconds() < interval) return;
  peer.sent = beat;
  peer.since_sent = {};
  MPI_Isend(&peer.sent, sizeof peer.sent, MPI_BYTE, peer.rank, kBeatTag, ranks_.handle(),
            &peer.sending);
}

// The root reports on the others, and rank 1 on the root. The rest speak only if the launcher has
// not ended them by then, as on the far side of a cut link.
void Heartbeat::end_job_if_silent() const {
  constexpr std::size_t kRanksNamed = 8;
  const double limit = timeout_ + (ranks_.rank() > 1 ? kHeadStartSeconds : 0);
  if (locked_out_ > limit + kHeadStartSeconds)
    end_job(fmt::format("a call to MPI has not returned for {} s", timeout_));
  if (std::ranges::max_element(peers_, {}, &Peer::silence)->silence <= limit) return;

  std::vector<std::string> names;
  for (const Peer& peer : peers_) {
    if (peer.silence > limit / 2)
      names.push_back(fmt::format("rank {} on {}", peer.rank, peer.host));
  }
  const std::size_t silent = names.size();
  if (silent > kRanksNamed) {
    names.resize(kRanksNamed);
    names.push_back(fmt::format("and {} more", silent - kRanksNamed));
  }
  end_job(fmt::format("{} {} not answered for {} s", join(names, ", "), silent > 1 ? "have" : "has",
                      timeout_));
}

void Heartbeat::end_job(const std::string& cause) const {
  const std::int64_t step = step_;
  abort_job(EXIT_FAILURE,
            fmt::format("{} {}, so a process is frozen or a link is down; rank_timeout sets the "
                        "limit (seen by rank {} on {})",
                        cause, step > 0 ? fmt::format("at step {}", step) : "outside training",
                        ranks_.rank(), host_name()));
}

// A download or a wait for a lock reaches no `on_all` for minutes. All that start-up writes is safe
// against a kill.
void Heartbeat::end_job_if_start_up_ignores_stop(double elapsed) {
  const StopCause cause = requested_stop();
  if (cause == StopCause::kNone || !is_starting_up()) return;
  stop_ignored_ += elapsed;
  if (stop_ignored_ < kSecondsForStartUpToStop + (ranks_.is_root() ? 0 : kHeadStartSeconds)) return;
  log_stop(fmt::format("{} during start-up", name_of(cause)));
  std::_Exit(kStoppedStatus);
}

}  // namespace nlptrain::comm
