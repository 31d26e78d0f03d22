#pragma once

#include <map>
#include <string>

namespace nlptrain::tasks::summarization {

/// The built-in sample, by file name: made-up local news from templates, with its vocabulary. The
/// summaries repeat facts from the articles, so a model must learn to read to score well.
std::map<std::string, std::string> sample_files();

}  // namespace nlptrain::tasks::summarization
