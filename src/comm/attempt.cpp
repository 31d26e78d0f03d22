#include "nlptrain/comm/attempt.h"

#include <algorithm>
#include <utility>

#include "mpi_communicator.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/alarm.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/system.h"

namespace nlptrain::comm {

Alarm::Alarm(const Communicator& ranks) : line_(MpiCommunicator::copy_of(ranks)) {}

Alarm::~Alarm() = default;

bool Alarm::is_raised() const {
  return has_failed_ || line_->waiting_sender().has_value();
}

const Outcome& Alarm::conclude(const Outcome& own) {
  if (outcome_) return *outcome_;
  const MpiCommunicator& ranks = *line_;
  std::vector<MPI_Request> calls;
  for (int peer = 0; own.has_failed() && peer < ranks.size(); ++peer) {
    if (peer != ranks.rank()) calls.push_back(ranks.start_empty_message(peer));
  }
  has_failed_ = own.has_failed();

  const auto code = static_cast<double>(own.kind);
  std::vector<Outcome> all;
  for (const double other : ranks.exchange({&code, 1}))
    all.push_back({static_cast<Outcome::Kind>(static_cast<int>(other))});
  has_failed_ = std::ranges::any_of(all, &Outcome::has_failed);
  for (int peer = 0; peer < ranks.size(); ++peer) {
    if (peer != ranks.rank() && all[peer].has_failed()) std::ignore = ranks.receive(peer);
  }
  wait_for(calls);

  const auto gravest = std::ranges::max_element(all, {}, &Outcome::kind);
  const auto source = static_cast<int>(gravest - all.begin());
  Outcome agreed{gravest->kind, broadcast_text(ranks, own.message, source)};
  if (source > 0)
    agreed.place = broadcast_text(ranks, fmt::format("rank {} on {}", source, host_name()), source);
  return outcome_.emplace(std::move(agreed));
}

void Alarm::give_up() {
  conclude({});
  throw Abandoned();
}

void Alarm::run_deferred() {
  for (const std::function<void()>& clean_up : std::exchange(deferred_, {})) clean_up();
}

void heed_alarm(const Communicator& ranks) {
  if (Alarm* alarm = ranks.alarm(); alarm != nullptr && alarm->is_raised()) alarm->give_up();
}

Outcome attempt(const Communicator& ranks, const std::function<void(const Communicator&)>& work,
                const std::function<void(const Outcome&)>& on_first_failure) {
  const auto alarm = std::make_shared<Alarm>(ranks);
  const std::unique_ptr<MpiCommunicator> own_ranks = MpiCommunicator::copy_of(ranks);
  own_ranks->heed(alarm);
  const Outcome own = outcome_of([&] { work(*own_ranks); });
  if (on_first_failure && own.has_failed() && !alarm->is_raised()) on_first_failure(own);
  Outcome agreed = alarm->conclude(own);
  alarm->run_deferred();
  return agreed;
}

Outcome outcome_of(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const Stopped& stop) {
    return {Outcome::Kind::kStopped, stop.what()};
  } catch (const InputError& error) {
    return {Outcome::Kind::kBadInput, error.what()};
  } catch (const std::exception& error) {
    return {Outcome::Kind::kFailed, error.what()};
  }
}

}  // namespace nlptrain::comm
