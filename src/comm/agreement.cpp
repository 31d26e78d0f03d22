#include "nlptrain/comm/agreement.h"

#include <algorithm>
#include <numeric>

#include "nlptrain/comm/stop.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/system.h"

namespace nlptrain::comm {

std::string broadcast_text(const Communicator& ranks, std::string text, int source) {
  std::uint64_t length = text.size();
  ranks.broadcast(std::as_writable_bytes(std::span(&length, 1)), source);
  text.resize(length);
  ranks.broadcast(std::as_writable_bytes(std::span(text)), source);
  return text;
}

double sum(const Communicator& ranks, double value) {
  const std::vector<double> values = ranks.exchange({&value, 1});
  return std::accumulate(values.begin(), values.end(), 0.0);
}

void on_all(const Communicator& ranks, const std::function<void()>& work) {
  constexpr double kDone = 0;
  constexpr double kFailed = 1;
  constexpr double kBadInput = 2;
  constexpr double kStopped = 3;
  double outcome = kDone;
  std::string message;
  try {
    if (is_starting_up()) throw_if_stop_requested();
    work();
  } catch (const Stopped& stop) {
    outcome = kStopped;
    message = stop.what();
  } catch (const InputError& error) {
    outcome = kBadInput;
    message = error.what();
  } catch (const std::exception& error) {
    outcome = kFailed;
    message = error.what();
  }

  const std::vector<double> outcomes = ranks.exchange({&outcome, 1});
  const auto first = std::ranges::find_if(outcomes, [](double other) { return other != kDone; });
  if (first == outcomes.end()) return;
  // What the root cannot see is particular to a node, so say which.
  if (!ranks.is_root() && outcome != kStopped)
    message += fmt::format(" (rank {} on {})", ranks.rank(), host_name());
  message = broadcast_text(ranks, message, static_cast<int>(first - outcomes.begin()));
  if (*first == kStopped) throw Stopped(message);
  if (*first == kBadInput) throw InputError("{}", message);
  throw Error("{}", message);
}

void on_root(const Communicator& ranks, const std::function<void()>& work) {
  on_all(ranks, [&] {
    if (ranks.is_root()) work();
  });
}

std::string from_root(const Communicator& ranks, const std::function<std::string()>& work) {
  std::string result;
  on_root(ranks, [&] { result = work(); });
  return broadcast_text(ranks, std::move(result));
}

Json json_from_root(const Communicator& ranks, const std::function<Json()>& work) {
  return Json::parse(from_root(ranks, [&] { return to_line(work()); }));
}

}  // namespace nlptrain::comm
