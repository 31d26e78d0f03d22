#include "nlptrain/train/task.h"

#include <algorithm>

namespace nlptrain::train {

NativeOutput Split::native_output(const std::vector<Json>& predictions) const {
  NativeOutput output{.extension = ".txt"};
  for (std::int64_t example = 0; example < std::ssize(predictions); ++example) {
    std::string line = present(example, predictions[example]).at("prediction");
    std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    output.content += line + "\n";
  }
  return output;
}

}  // namespace nlptrain::train
