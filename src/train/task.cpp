#include "nlptrain/train/task.h"

#include <algorithm>

namespace nlptrain::train {

std::string Split::native_line(std::int64_t example, const Json& prediction) const {
  std::string line = present(example, prediction).at("prediction");
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return line;
}

}  // namespace nlptrain::train
