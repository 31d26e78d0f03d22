#include "nlptrain/comm/agreement.h"

#include <algorithm>
#include <numeric>

#include "nlptrain/comm/attempt.h"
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

double largest(const Communicator& ranks, double value) {
  return std::ranges::max(ranks.exchange({&value, 1}));
}

void on_all(const Communicator& ranks, const std::function<void()>& work) {
  using enum Outcome::Kind;
  Outcome own = outcome_of([&] {
    if (is_starting_up()) throw_if_stop_requested();
    work();
  });

  const auto code = static_cast<double>(own.kind);
  const std::vector<double> codes = ranks.exchange({&code, 1});
  const auto first =
      std::ranges::find_if(codes, [](double other) { return other != static_cast<double>(kDone); });
  if (first == codes.end()) return;
  // What the root cannot see is particular to a node, so say which.
  if (!ranks.is_root() && own.kind != kStopped)
    own.message += fmt::format(" (rank {} on {})", ranks.rank(), host_name());
  const std::string message =
      broadcast_text(ranks, own.message, static_cast<int>(first - codes.begin()));
  if (*first == static_cast<double>(kStopped)) throw Stopped(message);
  if (*first == static_cast<double>(kBadInput)) throw InputError("{}", message);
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

void led_by_root(const Communicator& ranks, const std::function<void(const Summons&)>& lead,
                 const std::function<void(std::int64_t)>& follow) {
  constexpr std::int64_t kDismissed = -1;
  const auto announce = [&](std::int64_t number) {
    ranks.broadcast(std::as_writable_bytes(std::span(&number, 1)), 0);
    return number;
  };
  std::exception_ptr failure;
  if (ranks.is_root()) {
    try {
      lead([&](std::int64_t number) { follow(announce(number)); });
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    announce(kDismissed);
  } else {
    for (std::int64_t number = announce(0); number != kDismissed; number = announce(0))
      follow(number);
  }
  on_root(ranks, [&] {
    if (failure) std::rethrow_exception(failure);
  });
}

}  // namespace nlptrain::comm
