// All that differs between builds of `app`, so that they share the rest in the compiler cache.

#include "version.h"

namespace nlptrain::app {

const char* const kVersion = NLPTRAIN_VERSION;
const char* const kBuildOptions = NLPTRAIN_BUILD_OPTIONS;

}  // namespace nlptrain::app
