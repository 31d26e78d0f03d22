#pragma once

#include <map>
#include <string>

namespace nlptrain::tasks::translation {

/// The built-in sample, by file name: English and German sentences from a template, with their
/// tokenizer. Word order and endings differ, so looking words up is not enough.
std::map<std::string, std::string> sample_files();

}  // namespace nlptrain::tasks::translation
