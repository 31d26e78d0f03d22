#pragma once

#include <string_view>

namespace nlptrain::cli {

/// An exception's message as users should see it: with advice for a lack of memory, and with no
/// stack trace.
std::string_view plain_cause(std::string_view message);

}  // namespace nlptrain::cli
