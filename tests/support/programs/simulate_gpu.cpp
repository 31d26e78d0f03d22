// Linked with the program's `main`, this makes `nlptrain-simulated`.

#include "gpu/simulated/simulated.h"

namespace {

[[gnu::constructor]] void install_before_main() {
  nlptrain::testing::simulated::install();
}

}  // namespace
