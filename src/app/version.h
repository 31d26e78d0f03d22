#pragma once

namespace nlptrain::app {

const char* version_number();
/// Each optional part, after a `+` or a `-`.
const char* build_options();

}  // namespace nlptrain::app
