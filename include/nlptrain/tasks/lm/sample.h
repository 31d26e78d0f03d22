#pragma once

#include <map>
#include <string>

namespace nlptrain::tasks::lm {

/// The built-in sample, by file name: sentences from a template, a line each. Their ends repeat
/// facts from their beginnings, so a model must use its context to score well.
std::map<std::string, std::string> sample_files();

}  // namespace nlptrain::tasks::lm
