#include "splitter.h"

#include <ranges>

#include "../normalise/normaliser.h"
#include "../old_unicode.h"
#include "pattern_stage.h"

namespace nlptrain::text {
namespace {

constexpr std::string_view kGpt2Words =
    R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

bool is_numeric(Character c) {
  const auto category = utf8proc_category(c);
  return category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO;
}

Splitter::Stage rewriting_stage(Pass pass) {
  return [pass = std::move(pass)](const AlignedText& text, const WordConsumer& consume) {
    Rewriter out;
    out.start(text);
    pass(text.text, out);
    return consume(out.result());
  };
}

Splitter::Stage white_space_stage() {
  return pattern_stage(character_pattern(is_space), Behaviour::kRemoved);
}

Splitter::Stage stage_of(const LargeJson& step) {
  const std::string type = type_of(step);
  if (type == "WhitespaceSplit") return white_space_stage();
  if (type == "Split")
    return pattern_stage(pattern_of(step), behaviour_of(step), flag(step, "invert", false));
  if (type == "Punctuation")
    return pattern_stage(character_pattern(is_punctuation), behaviour_of(step));
  if (type == "CharDelimiterSplit")
    return pattern_stage(literal_pattern(character_at(step, "delimiter")), Behaviour::kRemoved);
  if (type == "Digits") {
    const bool is_each_alone = flag(step, "individual_digits", false);
    return pattern_stage(character_pattern(is_numeric),
                         is_each_alone ? Behaviour::kIsolated : Behaviour::kContiguous);
  }
  if (type != "Whitespace") refuse_step("pre_tokenizer", step);
  return pattern_stage(regex_pattern(fmt::format(R"([{0}]+|[^{0}\s]+)", kWordCharacters)),
                       Behaviour::kRemoved, /*inverted=*/true);
}

}  // namespace

PrependScheme prepend_scheme_of(const LargeJson& step) {
  // Older files have only the flag.
  if (!flag(step, "add_prefix_space", true)) return PrependScheme::kNever;
  const std::string name = string_at(step, "prepend_scheme", "always");
  if (name == "always") return PrependScheme::kAlways;
  if (name == "first") return PrependScheme::kFirst;
  if (name == "never") return PrependScheme::kNever;
  throw InputError("Metaspace: the prepend_scheme {} is not supported", utf8_prefix(name, 60));
}

std::string character_at(const LargeJson& step, std::string_view key) {
  std::string value = step.at(key);
  if (character_count(value) != 1)
    throw InputError("{}: the {} must be one character", type_of(step), key);
  return value;
}

Splitter::Splitter(const Steps& steps) {
  // Each doubles the text.
  if (std::ranges::count(steps, "ByteLevel", type_of) > 1)
    throw InputError("pre_tokenizer: a second ByteLevel is not supported");
  for (const LargeJson& step : steps) add(step);
}

void Splitter::add(const LargeJson& step) {
  const std::string type = type_of(step);
  if (type == "ByteLevel") {
    add_byte_level(step);
  } else if (type == "Metaspace") {
    add_metaspace(step);
  } else if (type == "BertPreTokenizer") {
    stages_.push_back(white_space_stage());
    stages_.push_back(pattern_stage(character_pattern(is_punctuation), Behaviour::kIsolated));
  } else {
    stages_.push_back(stage_of(step));
  }
}

void Splitter::add_byte_level(const LargeJson& step) {
  if (step.at("add_prefix_space").get<bool>()) {
    stages_.push_back(rewriting_stage([](std::string_view text, Rewriter& out) {
      if (!text.starts_with(' ')) out.prepend(" ");
      out.put(text);
    }));
  }
  if (flag(step, "use_regex", true))
    stages_.push_back(pattern_stage(regex_pattern(kGpt2Words), Behaviour::kIsolated));
  stages_.push_back(rewriting_stage(byte_level_pass()));
}

void Splitter::add_metaspace(const LargeJson& step) {
  const std::string mark = character_at(step, "replacement");
  const PrependScheme scheme = prepend_scheme_of(step);
  needs_origins_ = needs_origins_ || scheme == PrependScheme::kFirst;
  stages_.push_back(rewriting_stage([=](std::string_view text, Rewriter& out) {
    const bool wants_mark = scheme == PrependScheme::kAlways ||
                            (scheme == PrependScheme::kFirst && out.starts_original());
    if (wants_mark && !text.starts_with(' ') && !text.starts_with(mark)) out.prepend(mark);
    out.put(take_prefix(text, text.find(' ')));
    while (!text.empty()) {
      text.remove_prefix(1);
      out.put(mark);
      out.put(take_prefix(text, text.find(' ')));
    }
  }));
  if (flag(step, "split", true))
    stages_.push_back(pattern_stage(literal_pattern(mark), Behaviour::kMergedWithNext));
}

WordConsumer Splitter::feeding(WordConsumer consume) const {
  for (const Stage& stage : std::views::reverse(stages_)) {
    consume = [&stage, next = std::move(consume)](const AlignedText& text) {
      return stage(text, next);
    };
  }
  return consume;
}

}  // namespace nlptrain::text
