#include "pattern_stage.h"

namespace nlptrain::text {
namespace {

bool are_joined(Behaviour behaviour, bool left_is_match, bool right_is_match) {
  if (behaviour == Behaviour::kContiguous) return left_is_match == right_is_match;
  if (behaviour == Behaviour::kMergedWithNext) return left_is_match && !right_is_match;
  return !left_is_match && right_is_match;
}

}  // namespace

Behaviour behaviour_of(const LargeJson& step) {
  constexpr std::array kNames{"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext",
                              "Contiguous"};
  const std::string name = string_at(step, "behavior", "Isolated");
  const auto* const found = std::ranges::find(kNames, name);
  if (found == kNames.end())
    throw InputError("pre_tokenizer: the behavior {} is not supported", utf8_prefix(name, 60));
  return static_cast<Behaviour>(found - kNames.begin());
}

Splitter::Stage pattern_stage(SharedPattern pattern, Behaviour behaviour, bool inverted) {
  return [pattern = std::move(pattern), behaviour, inverted](const AlignedText& text,
                                                             const WordConsumer& consume) {
    const auto pass_on = [&](Span word) {
      return word.begin == word.end || consume(text.slice(word));
    };
    if (behaviour == Behaviour::kRemoved || behaviour == Behaviour::kIsolated) {
      return pattern->partition(text.text, [&](Span part, bool is_match) {
        return (behaviour == Behaviour::kRemoved && is_match != inverted) || pass_on(part);
      });
    }
    std::size_t start = 0;
    bool follows_match = false;
    const auto extend_or_cut = [&](Span part, bool is_match) {
      is_match = is_match != inverted;
      return are_joined(behaviour, std::exchange(follows_match, is_match), is_match) ||
             pass_on({std::exchange(start, part.begin), part.begin});
    };
    return pattern->partition(text.text, extend_or_cut) && pass_on({start, text.text.size()});
  };
}

}  // namespace nlptrain::text
