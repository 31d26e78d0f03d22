#include <gtest/gtest.h>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "targets.h"

namespace nlptrain::testing {
namespace {

// A seed that is refused would leave the fuzzer at the parser's door. Those named found-* once
// crashed a parser, and may be refused.
TEST(FuzzSeeds, EachIsReadAndWhatFuzzingFoundIsHarmless) {
  for (const auto& [name, target] : fuzz_targets()) {
    int count = 0;
    for (const auto& entry :
         fs::directory_iterator(fs::path(NLPTRAIN_SOURCE_DIR) / "tests/fuzz/seeds" / name)) {
      const fs::path& seed = entry.path();
      ++count;
      try {
        target(read_file(seed));
      } catch (const InputError& error) {
        EXPECT_TRUE(seed.filename().native().starts_with("found-")) << seed << ": " << error.what();
      }
    }
    EXPECT_GT(count, 0) << name;
  }
}

}  // namespace
}  // namespace nlptrain::testing
