#pragma once

namespace nlptrain::cli {

const char* program_version();

/// Each optional part, after a `+` or a `-`.
const char* build_options();

}  // namespace nlptrain::cli
