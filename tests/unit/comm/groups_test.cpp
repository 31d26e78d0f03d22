#include <gmock/gmock.h>

#include <numeric>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/attempt.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/comm/switchboard.h"
#include "support/ranks.h"
#include "support/scratch.h"

namespace nlptrain::comm {
namespace {

using testing::message_of;
using ::testing::StartsWith;
using testing::world;

using Work = std::function<void(const Communicator&)>;

void exchange_gradients(const Communicator& ranks) {
  std::vector<float> buffer(std::size_t{600'000} * ranks.size(), 1);
  ranks.reduce_scatter(buffer);
  ranks.all_gather(buffer);
  EXPECT_EQ(buffer.back(), ranks.size());
}

TEST(Attempt, OneRanksFailureFreesTheOthersFromAnyCollective) {
  const std::vector<Work> collectives{
      exchange_gradients, [](const Communicator& ranks) { sum(ranks, 1); },
      [](const Communicator& ranks) { from_root(ranks, [] { return std::string(1 << 20, 'x'); }); },
      [](const Communicator& ranks) { std::ignore = ranks.gather(std::string(1 << 20, 'x')); },
      [](const Communicator& ranks) { std::ignore = ranks.split(0); }};
  for (const Work& collective : collectives) {
    for (int culprit = 0; culprit < world().size(); ++culprit) {
      const Outcome outcome = attempt(world(), [&](const Communicator& ranks) {
        if (ranks.rank() == culprit) throw Error("out of memory");
        collective(ranks);
      });
      EXPECT_EQ(outcome.kind, Outcome::Kind::kFailed);
      EXPECT_EQ(outcome.message, "out of memory");
      EXPECT_THAT(outcome.place, StartsWith(culprit > 0 ? fmt::format("rank {} on", culprit) : ""));
      EXPECT_EQ(attempt(world(), exchange_gradients).kind, Outcome::Kind::kDone);
    }
  }
}

TEST(Attempt, BadInputAndAStopAreToldFromAFailure) {
  const auto refuse = [](const Communicator& ranks) {
    on_root(ranks, [] { throw InputError("no such file"); });
  };
  EXPECT_EQ(attempt(world(), refuse).kind, Outcome::Kind::kBadInput);
  EXPECT_EQ(attempt(world(), [](const Communicator&) { throw Stopped("a signal"); }).kind,
            Outcome::Kind::kStopped);
}

TEST(Switchboard, EachAnswerIsGivenOnceWhileTheRootDoesOtherWork) {
  constexpr int kQuestions = 5;
  int next = 0;
  Switchboard root(world(), [&](const Json& question) {
    if (question == "bad") throw Error("no answer");
    return Json(next++);
  });
  int total = 0;
  const auto ask = [&] {
    for (int i = 0; i < kQuestions; ++i) total += root.ask(nullptr).get<int>();
    EXPECT_EQ(message_of<Error>([&] { root.ask("bad"); }), "no answer");
  };
  if (!world().is_root()) ask();
  sum(world(), 0);
  if (world().is_root()) ask();
  const int count = kQuestions * world().size();
  EXPECT_EQ(sum(world(), total), count * (count - 1) / 2);
}

}  // namespace
}  // namespace nlptrain::comm
