#include <cstdint>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "targets.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const nlptrain::testing::FuzzTarget kTarget = [] {
    nlptrain::log::start(/*speaks=*/false);
    return nlptrain::testing::fuzz_targets().at(
        nlptrain::environment_variable("NLPTRAIN_FUZZ_TARGET").value_or(""));
  }();
  try {
    kTarget({reinterpret_cast<const char*>(data), size});
  } catch (const nlptrain::InputError&) {
    return 0;
  }
  return 0;
}
