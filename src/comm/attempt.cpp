#include "nlptrain/comm/attempt.h"

#include <algorithm>

#include "alarm.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/system.h"

namespace nlptrain::comm {

const Outcome& Alarm::conclude(const Outcome& own) {
  if (outcome_) return *outcome_;
  const MpiCommunicator& ranks = *line_;
  std::vector<MPI_Request> calls;
  for (int peer = 0; own.has_failed() && peer < ranks.size(); ++peer) {
    if (peer != ranks.rank()) calls.push_back(ranks.start_empty_message(peer));
  }

  const auto code = static_cast<double>(own.kind);
  std::vector<Outcome> all;
  for (const double other : ranks.exchange({&code, 1}))
    all.push_back({static_cast<Outcome::Kind>(static_cast<int>(other))});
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

Outcome attempt(const Communicator& ranks, const std::function<void(const Communicator&)>& work) {
  const auto alarm = std::make_shared<Alarm>(ranks);
  const std::unique_ptr<MpiCommunicator> own_ranks = MpiCommunicator::copy_of(ranks);
  own_ranks->heed(alarm);
  return alarm->conclude(outcome_of([&] { work(*own_ranks); }));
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
