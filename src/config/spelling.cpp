#include "nlptrain/config/spelling.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "nlptrain/core/strings.h"

namespace nlptrain::config {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == to[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

}  // namespace

std::string nearest(const std::string& word, const std::vector<std::string>& names) {
  std::string lowered = ascii_lowercase(utf8_prefix(word, 100));
  // Other trainers' names, which are too unlike ours for the spelling to help.
  for (const auto& [theirs, ours] : {std::pair("learning_rate", "lr"),
                                     {"num_train_epochs", "epochs"},
                                     {"max_grad_norm", "clip_norm"},
                                     {"num_beams", "beam_size"},
                                     {"validation", "valid"}}) {
    lowered = replace_all(lowered, theirs, ours);
  }
  return std::ranges::min(names, {}, [&](const std::string& name) {
    const std::size_t whole_distance = edit_distance(lowered, name);
    // A teacher's keys repeat the names of more usual ones.
    if (name == "distill." + lowered) return std::pair<std::size_t, std::size_t>(2, SIZE_MAX);
    // A right name in the wrong section is nearer than a wrong name in the right one.
    return split(lowered, ".").back() == split(name, ".").back()
               ? std::pair(std::min<std::size_t>(whole_distance, 2), whole_distance)
               : std::pair(whole_distance, whole_distance);
  });
}

}  // namespace nlptrain::config
