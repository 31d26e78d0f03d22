#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "nlptrain/core/random.h"

/// For the samples that `nlptrain init` generates from templates.
namespace nlptrain::tasks {

/// One of `choices`, which are separated by `|`.
std::string pick_one(RandomKey key, std::string_view choices);

/// Adds a `README.txt` that says where the sample came from.
void add_sample_readme(std::map<std::string, std::string>& files);

/// Collects a sample's words, to write a vocabulary that has them all.
class SampleVocabulary {
 public:
  void add(std::string_view text);
  /// Adds `vocab.txt` and the `README.txt`.
  void finish(std::map<std::string, std::string>& files) const;

 private:
  std::set<std::string> words_;
};

}  // namespace nlptrain::tasks
