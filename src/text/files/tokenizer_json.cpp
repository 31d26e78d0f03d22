#include "tokenizer_json.h"

namespace nlptrain::text {
namespace {

// Copying a value recurses. Parsing does not, so it can come first.
void require_shallow(const LargeJson& value, int depth = 0) {
  if (depth > kMaxJsonDepth) throw InputError("JSON nested more than {} deep", kMaxJsonDepth);
  if (!value.is_structured()) return;
  for (const LargeJson& inner : value) require_shallow(inner, depth + 1);
}

void add_steps(const LargeJson& step, const char* list, Steps& steps) {
  if (type_of(step) != "Sequence") {
    steps.push_back(step);
    return;
  }
  for (const LargeJson& inner : step.at(list)) add_steps(inner, list, steps);
}

}  // namespace

std::vector<std::string_view> lines_of(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return split(text, text.find('\n') == std::string_view::npos ? "\r" : "\n");
}

LargeJson parse_large_json(const fs::path& file, const std::string& text) {
  return reading(file, [&] {
    LargeJson content = LargeJson::parse(text);
    require_shallow(content);
    return content;
  });
}

Steps steps_of(const LargeJson& file, const char* stage, const char* list) {
  // Each reads the whole text, and those that split call one another.
  constexpr std::size_t kMostSteps = 64;
  Steps steps;
  if (has(file, stage)) add_steps(file[stage], list, steps);
  if (steps.size() > kMostSteps) throw InputError("{}: more than {} steps", stage, kMostSteps);
  return steps;
}

std::vector<std::string> parse_token_ids(const LargeJson& vocabulary) {
  if (!vocabulary.is_object()) throw InputError("expected an object of tokens and their ids");
  std::vector<std::string> tokens(vocabulary.size());
  for (const auto& [token, value] : vocabulary.items()) {
    const std::int64_t id = value.is_number_integer() ? value.get<std::int64_t>() : -1;
    if (id < 0 || id >= std::ssize(tokens) || !tokens[id].empty()) {
      throw InputError("the id of {} is wrong: {} tokens must have the ids 0 to {}, each once",
                       to_line(token), tokens.size(), tokens.size() - 1);
    }
    tokens[id] = token;
  }
  return tokens;
}

}  // namespace nlptrain::text
