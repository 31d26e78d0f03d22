#include "request_poll.h"

#include <algorithm>
#include <array>
#include <utility>

namespace nlptrain::train {
namespace {

constexpr double kSecondsBetweenExchanges = 0.1;
// Bounds the delay if steps suddenly become slow.
constexpr double kMostCallsPerExchange = 16;

enum Field : std::uint8_t { kStop, kSave, kFailedSave, kUnwritten, kSecondsPerCall, kFields };

}  // namespace

Requests RequestPoll::agree(const Requests& own) {
  if (++calls_ < calls_per_exchange_) return {};
  const double seconds = std::exchange(since_exchange_, {}).seconds();
  std::array<double, kFields> fields{};
  fields[kStop] = static_cast<double>(own.stop);
  fields[kSave] = static_cast<double>(own.save);
  fields[kFailedSave] = static_cast<double>(own.report_failed_save);
  fields[kUnwritten] = static_cast<double>(!own.publish);
  fields[kSecondsPerCall] = std::exchange(is_first_, false) ? kSecondsBetweenExchanges
                                                            : seconds / static_cast<double>(calls_);

  const std::vector<double> all = ranks_.exchange(fields);
  for (std::size_t i = 0; i < all.size(); ++i)
    fields.at(i % kFields) = std::max(fields.at(i % kFields), all[i]);
  calls_ = 0;
  calls_per_exchange_ = static_cast<std::int64_t>(
      std::clamp(kSecondsBetweenExchanges / fields[kSecondsPerCall], 1.0, kMostCallsPerExchange));
  return {static_cast<comm::StopCause>(static_cast<int>(fields[kStop])), fields[kSave] > 0,
          fields[kFailedSave] > 0, fields[kUnwritten] == 0};
}

}  // namespace nlptrain::train
