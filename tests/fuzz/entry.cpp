#include <cstdint>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "targets.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace nlptrain;
  static const testing::FuzzTarget kTarget = [] {
    log::start(/*speaks=*/false);
    return testing::fuzz_targets().at(environment_variable("NLPTRAIN_FUZZ_TARGET").value_or(""));
  }();
  try {
    kTarget({reinterpret_cast<const char*>(data), size});
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
