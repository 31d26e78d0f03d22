#include "nlptrain/tasks/lm/sample.h"

#include <fmt/format.h>

#include "../sample_text.h"

namespace nlptrain::tasks::lm {
namespace {

std::string make_line(RandomKey key) {
  return fmt::format(
      "on {0} the {1} took a {2} to the {3} , and the {1} left the {2} at the {3} .\n",
      pick_one(key.with("day"), "monday|tuesday|wednesday|thursday|friday"),
      pick_one(key.with("person"), "baker|farmer|nurse|pilot|sailor|tailor"),
      pick_one(key.with("thing"), "basket|ladder|lamp|letter|parcel|spade"),
      pick_one(key.with("place"), "bridge|harbour|market|mill|school|station"));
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
