#pragma once

#include <map>
#include <string>

namespace nlptrain::tasks::lm {

/// The built-in sample, by file name: sentences from a template, a line each. Each person has an
/// errand of their own, so a model must use its context to score well.
std::map<std::string, std::string> sample_files();

}  // namespace nlptrain::tasks::lm
