#include "nlptrain/comm/watchdog.h"

#include <gtest/gtest.h>

#include <future>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"

namespace nlptrain::comm {
namespace {

// As a thread that is stuck in a driver would.
void hang_while_watching(double seconds, const Watchdog::Probe& probe) {
  log::start(/*speaks=*/false);
  Watchdog watchdog(seconds, 3);
  watchdog.watch("an earlier one", [] { return true; });
  watchdog.watch("the sum", probe);
  std::this_thread::sleep_for(std::chrono::minutes(1));
}

TEST(WatchdogDeathTest, EndsAProcessWhoseOperationIsLateOrHasFailed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(hang_while_watching(0.2, [] { return false; }), ::testing::ExitedWithCode(1),
              "error: the sum: not finished after 0.2 s.*gpu.timeout.*rank 3 on ");
  EXPECT_EXIT(hang_while_watching(1000, []() -> bool { throw Error("the link is down"); }),
              ::testing::ExitedWithCode(1), "error: the sum: the link is down .rank 3 on ");
}

TEST(Watchdog, ForgetsAnOperationThatIsOver) {
  int asked = 0;
  int later_asked = 0;
  std::promise<void> several_rounds;
  {
    Watchdog watchdog(1000, 0);
    watchdog.watch("first", [&] { return ++asked == 2; });
    watchdog.watch("later", [&] {
      if (++later_asked == 4) several_rounds.set_value();
      return false;
    });
    several_rounds.get_future().wait();
  }
  EXPECT_EQ(asked, 2);
}

}  // namespace
}  // namespace nlptrain::comm
