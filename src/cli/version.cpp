// All that differs between builds of `app`, so that they share the rest in the compiler cache.

#include "nlptrain/cli/version.h"

namespace nlptrain::cli {

const char* program_version() {
  return NLPTRAIN_VERSION;
}

const char* build_options() {
  return NLPTRAIN_BUILD_OPTIONS;
}

}  // namespace nlptrain::cli
