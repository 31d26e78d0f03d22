#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nlptrain::testing {

/// Parses the bytes as a file, and uses what it finds. Only an InputError may leave it.
using FuzzTarget = void (*)(std::string_view bytes);

/// By the names of their folders in `seeds`.
const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace nlptrain::testing
