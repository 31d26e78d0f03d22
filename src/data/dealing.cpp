#include "nlptrain/data/dealing.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/attempt.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/progress.h"
#include "nlptrain/io/read_progress.h"

namespace nlptrain::data {
namespace {

constexpr std::size_t kShareBytes = std::size_t{1} << 20U;

class ProgressLines {
 public:
  explicit ProgressLines(const Dealing& dealing) : meter_(dealing.activity), read_(dealing.files) {}

  void after_round(std::size_t bytes) {
    // A resumed pass has come some way before its first round.
    if (std::exchange(bytes_, bytes_ + bytes) == 0) meter_.start_from(read_.fraction());
    meter_.update(read_.fraction(), fmt::format("{} MiB", bytes_ >> 20U));
  }

 private:
  ProgressMeter meter_;
  io::ReadProgress read_;
  std::size_t bytes_ = 0;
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
