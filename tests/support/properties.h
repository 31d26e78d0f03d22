#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <string>

#include "nlptrain/core/random.h"
#include "nlptrain/core/system.h"

namespace nlptrain::testing {

/// The random choices of one case of a property test.
class Draws {
 public:
  explicit Draws(std::uint64_t seed) : key_(seed) {}

  RandomKey key() { return key_.with(made_++); }
  bool coin() { return key().below(2) == 0; }
  /// From `least` to `most`, both included.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(key().below(most - least + 1));
  }
  /// Likewise but more often small, since that is where the edges are.
  std::int64_t size(std::int64_t least, std::int64_t most) {
    return between(least, between(least, between(least, most)));
  }

 private:
  RandomKey key_;
  std::uint64_t made_ = 0;
};

/// Checks `property` with `cases` seeds from NLPTRAIN_TEST_SEED on, or else from 0, until
/// `has_failed`. A failure says which seed repeats it.
inline void for_random_cases(
    int cases, const std::function<void(Draws&)>& property,
    const std::function<bool()>& has_failed = ::testing::Test::HasFailure) {
  const std::uint64_t first = std::stoull(environment_variable("NLPTRAIN_TEST_SEED").value_or("0"));
  for (std::uint64_t seed = first; seed < first + cases && !has_failed(); ++seed) {
    SCOPED_TRACE("to repeat this case, set NLPTRAIN_TEST_SEED=" + std::to_string(seed));
    Draws draw(seed);
    try {
      property(draw);
    } catch (const std::exception& error) {
      ADD_FAILURE() << "thrown: " << error.what();
    }
  }
}

}  // namespace nlptrain::testing
