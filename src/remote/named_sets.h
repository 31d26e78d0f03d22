#pragma once

#include <string>

#include "nlptrain/remote/config.h"

namespace nlptrain::remote {

/// The address that `dataset://NAME[/PART]` stands for. Any other text is returned as it is.
std::string expand_name(const std::string& text, const Config& config);

/// An InputError that gives the right spelling, if `path` is not there but starts with a set's
/// name.
void refuse_bare_name(const std::string& path, const Config& config);

}  // namespace nlptrain::remote
