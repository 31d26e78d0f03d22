#include "nlptrain/runs/checkpoint_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace nlptrain::runs {
namespace {

std::string shards_name(std::int64_t step, std::int64_t attempt) {
  return fmt::format("step-{:08}.shards{}", step, attempt > 1 ? fmt::format("-{}", attempt) : "");
}

// The number that follows the dash at that place, or else 0.
std::int64_t number_after(const std::string& name, std::size_t dash) {
  std::int64_t number = 0;
  if (dash != std::string::npos)
    std::from_chars(name.data() + dash + 1, name.data() + name.size(), number);
  return number;
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  if (!fs::is_directory(folder)) return names;
  for (const fs::path& entry : fs::directory_iterator(folder)) names.push_back(entry.filename());
  return names;
}

}  // namespace

std::string checkpoint_name(std::int64_t step) {
  return fmt::format("step-{:08}.h5", step);
}

std::vector<std::int64_t> checkpoint_steps(const fs::path& folder) {
  std::vector<std::int64_t> steps;
  for (const std::string& name : names_in(folder)) {
    const std::int64_t step = number_after(name, name.find('-'));
    if (name == checkpoint_name(step)) steps.push_back(step);
  }
  std::ranges::sort(steps, std::greater());
  return steps;
}

std::string free_shards_name(const fs::path& folder, std::int64_t step) {
  std::int64_t attempt = 1;
  while (fs::exists(folder / shards_name(step, attempt))) ++attempt;
  return shards_name(step, attempt);
}

void remove_unused_shards(const fs::path& folder, std::int64_t step, const std::string& in_use) {
  for (const std::string& name : names_in(folder)) {
    const std::int64_t own = number_after(name, name.find('-'));
    if (name != shards_name(own, number_after(name, name.find('-', name.find('.'))))) continue;
    if (own == step ? name != in_use : !fs::exists(folder / checkpoint_name(own)))
      fs::remove_all(folder / name);
  }
}

}  // namespace nlptrain::runs
