#pragma once

namespace nlptrain::app {

extern const char* const kVersion;
/// Each optional part, after a `+` or a `-`.
extern const char* const kBuildOptions;

}  // namespace nlptrain::app
