#pragma once

#include <map>
#include <string>

/// The built-in samples, by file name. Each is made from templates and has its vocabulary.
namespace nlptrain::tasks::classification {

/// Messages to a help desk in three classes, as CSV.
std::map<std::string, std::string> sample_files();

/// Film reviews in the layout of GLUE's SST-2.
std::map<std::string, std::string> glue_sample_files();

}  // namespace nlptrain::tasks::classification
