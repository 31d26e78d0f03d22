#include "sample.h"

#include <fmt/format.h>

#include "../sample_text.h"

namespace nlptrain::tasks::lm {
namespace {

std::string make_line(RandomKey key) {
  return fmt::format(
      "on {} the {} .\n", pick_one(key.with("day"), "monday|tuesday|wednesday|thursday|friday"),
      pick_one(key.with("errand"),
               "baker took a basket to the market|farmer took a spade to the field|"
               "nurse took a letter to the school|pilot took a lamp to the harbour|"
               "sailor took a rope to the bridge|tailor took a parcel to the station"));
}

}  // namespace

std::map<std::string, std::string> sample_files() {
  std::map<std::string, std::string> files;
  for (const auto& [name, count] : {std::pair("train", 3000), {"valid", 100}, {"test", 100}}) {
    for (int i = 0; i < count; ++i)
      files[std::string(name) + ".txt"] += make_line(RandomKey().with(name).with(i));
  }
  add_sample_readme(files);
  return files;
}

}  // namespace nlptrain::tasks::lm
