#include "nlptrain/data/dealing.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/attempt.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "nlptrain/io/read_progress.h"

namespace nlptrain::data {
namespace {

constexpr std::size_t kShareBytes = std::size_t{1} << 20U;

class ProgressLines {
 public:
  explicit ProgressLines(const Dealing& dealing)
      : activity_(dealing.activity), read_(dealing.files) {}

  void after_round(std::size_t bytes) {
    constexpr double kLongestSilence = 60;
    bytes_ += bytes;
    // A resumed pass has come some way before its first round.
    if (!first_fraction_) {
      first_fraction_ = read_.fraction();
      since_first_ = {};
    }
    const double seconds = since_first_.seconds();
    if (seconds < next_line_) return;
    next_line_ = seconds + std::min(seconds, kLongestSilence);
    const double fraction = read_.fraction();
    if (fraction <= *first_fraction_) {
      log::info("{}: {} MiB so far", activity_, bytes_ >> 20U);
      return;
    }
    log::info("{}: {:.0f}%, about {:.0f} s left", activity_, 100 * fraction,
              seconds * (1 - fraction) / (fraction - *first_fraction_));
  }

 private:
  std::string activity_;
  io::ReadProgress read_;
  std::size_t bytes_ = 0;
  std::optional<double> first_fraction_;
  Stopwatch since_first_;
  double next_line_ = 2;
};

}  // namespace

// Between the marks of an open-ended array they parse as one.
Json unpack_values(const std::string& message) {
  return Json::from_cbor('\x9f' + message + '\xff');
}

void deal_records(const comm::Communicator& ranks, const Dealing& dealing) {
  std::vector<std::string> shares(ranks.is_root() ? ranks.size() : 0);
  const auto round = [&] {
    const std::string share = ranks.scatter(shares);
    std::string result;
    comm::on_all(ranks, [&] { result = dealing.work(unpack_values(share)); });
    for (const std::string& message : ranks.gather(result)) dealing.take(message);
  };
  const auto lead = [&](const comm::Summons& summon) {
    ProgressLines progress(dealing);
    std::size_t filling = 0;
    const auto deal = [&] {
      summon(0);
      progress.after_round(filling * kShareBytes);
      shares.assign(shares.size(), "");
      filling = 0;
    };
    dealing.read([&](const Json& record) {
      Json::to_cbor(record, shares[filling]);
      if (shares[filling].size() >= kShareBytes) ++filling;
      if (filling == shares.size()) deal();
    });
    deal();
  };
  comm::led_by_root(ranks, lead, [&](std::int64_t /*number*/) {
    // A round that fails has thrown on the root too, which will pass that on.
    ranks.is_root() ? round() : static_cast<void>(comm::outcome_of(round));
  });
}

}  // namespace nlptrain::data
