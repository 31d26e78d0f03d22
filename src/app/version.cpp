// All that differs between builds of `app`, so that they share the rest in the compiler cache.

#include "version.h"

namespace nlptrain::app {

const char* version_number() {
  return NLPTRAIN_VERSION;
}

const char* build_options() {
  return NLPTRAIN_BUILD_OPTIONS;
}

}  // namespace nlptrain::app
