#include "normaliser.h"

#include <memory>

#include "../byte_alphabet.h"
#include "../families.h"
#include "../old_unicode.h"
#include "../pattern.h"
#include "character_map.h"
#include "normal_forms.h"

namespace nlptrain::text {
namespace {

// Keeps the ASCII for which `is_kept` holds. Of any other character, `rewrite` is given the code
// point and the bytes.
template <class IsKept, class Rewrite>
void rewrite_characters(std::string_view text, Rewriter& out, const IsKept& is_kept,
                        const Rewrite& rewrite) {
  while (!text.empty()) {
    out.put(take_prefix(text, std::ranges::find_if_not(text, is_kept) - text.begin()));
    if (text.empty()) break;
    const std::string_view bytes = take_prefix(text, end_of_character(text, 0));
    std::string_view rest = bytes;
    rewrite(take_character(rest), bytes);
  }
}

bool is_control(Character c) {
  if (c < kFirstNonAscii) return (c < ' ' && c != '\t' && c != '\n' && c != '\r') || c == 0x7f;
  const auto category = unicode_8_category(c);
  return c == kReplacement ||
         (category >= UTF8PROC_CATEGORY_CC && category <= UTF8PROC_CATEGORY_CO);
}

bool is_nonspacing_mark(Character c) {
  return unicode_8_category(c) == UTF8PROC_CATEGORY_MN;
}

// Drops control characters, makes all white space a space, and puts spaces round ideographs.
Pass bert_cleaning_pass(bool cleans, bool splits_chinese) {
  return [=](std::string_view text, Rewriter& out) {
    const auto is_printable = [](char byte) { return byte >= ' ' && byte <= '~'; };
    rewrite_characters(text, out, is_printable, [&](Character c, std::string_view bytes) {
      if (splits_chinese && is_ideograph(c)) {
        out.put(" ");
        out.insert(bytes);
        out.insert(" ");
      } else if (cleans && is_control(c)) {
        out.drop(1);
      } else {
        out.put(cleans && is_space(c) ? " " : bytes);
      }
    });
  };
}

Pass mark_removal_pass(bool (*is_mark)(Character)) {
  return [=](std::string_view text, Rewriter& out) {
    rewrite_characters(
        text, out, [](char byte) { return is_ascii(byte); },
        [&](Character c, std::string_view bytes) { out.replace(1, is_mark(c) ? "" : bytes); });
  };
}

void lowercase_pass(std::string_view text, Rewriter& out) {
  std::string lowered;
  const auto is_kept = [](char byte) { return is_ascii(byte) && !is_ascii_upper(byte); };
  rewrite_characters(text, out, is_kept, [&](Character c, std::string_view /*bytes*/) {
    lowered.clear();
    append_lowercase(c, lowered);
    out.replace(1, lowered);
  });
}

Pass strip_pass(bool left, bool right) {
  return [=](std::string_view text, Rewriter& out) {
    if (left)
      out.drop(
          character_count(take_prefix(text, text.size() - without_leading_space(text).size())));
    out.put(right ? without_trailing_space(text) : text);
  };
}

Pass replace_pass(const LargeJson& step) {
  return [pattern = pattern_of(step), content = step.at("content").get<std::string>()](
             std::string_view text, Rewriter& out) {
    std::ignore = pattern->partition(text, [&](Span span, bool is_match) {
      const std::string_view part = text.substr(span.begin, span.end - span.begin);
      if (is_match) {
        out.drop(character_count(part));
        out.insert(content);
      } else {
        out.put(part);
      }
      return true;
    });
  };
}

Pass prepend_pass(const LargeJson& step) {
  return [prefix = step.at("prepend").get<std::string>()](std::string_view text, Rewriter& out) {
    out.prepend(prefix);
    out.put(text);
  };
}

Pass normal_form_pass(NormalForm form) {
  return [=](std::string_view text, Rewriter& out) { write_normal_form(text, form, out); };
}

Pass pass_of(const LargeJson& step) {
  const std::string type = type_of(step);
  if (type == "NFD") return normal_form_pass({});
  if (type == "NFC") return normal_form_pass({.composed = true});
  if (type == "NFKD") return normal_form_pass({.compatibility = true});
  if (type == "NFKC") return normal_form_pass({.compatibility = true, .composed = true});
  if (type == "Lowercase") return lowercase_pass;
  if (type == "StripAccents") return mark_removal_pass(is_unicode_9_mark);
  if (type == "Strip") return strip_pass(step.at("strip_left"), step.at("strip_right"));
  if (type == "Replace") return replace_pass(step);
  if (type == "Prepend") return prepend_pass(step);
  if (type == "ByteLevel") return byte_level_pass();
  if (type != "Precompiled") refuse_step("normalizer", step);
  return [map = CharacterMap(compiled_map_of(step))](std::string_view text, Rewriter& out) {
    map.normalise(text, out);
  };
}

}  // namespace

Pass byte_level_pass() {
  return [&alphabet = byte_alphabet()](std::string_view /*text*/, Rewriter& out) {
    out.spell_bytes([&](unsigned char byte) -> std::string_view { return alphabet[byte]; });
  };
}

void require_modest_growth(std::size_t bytes_before, std::size_t bytes_after) {
  // NFKC's worst is 11.
  constexpr std::size_t kMostGrowth = 100;
  if (bytes_after / kMostGrowth > bytes_before)
    throw InputError("the tokenizer's steps make a text over {} times as long", kMostGrowth);
}

Normaliser::Normaliser(const Steps& steps) {
  for (const LargeJson& step : steps) {
    if (type_of(step) == "BertNormalizer") {
      add_bert(step);
    } else {
      passes_.push_back(pass_of(step));
      lowercases_ = lowercases_ || type_of(step) == "Lowercase";
    }
  }
}

void Normaliser::add_bert(const LargeJson& step) {
  const auto [clean, split_chinese, strip_accents, lowercase] = bert_normalisation_of(step);
  if (clean || split_chinese) passes_.push_back(bert_cleaning_pass(clean, split_chinese));
  if (strip_accents)
    passes_.insert(passes_.end(), {normal_form_pass({}), mark_removal_pass(is_nonspacing_mark)});
  if (lowercase) passes_.emplace_back(lowercase_pass);
  lowercases_ = lowercases_ || lowercase;
}

AlignedText Normaliser::apply(AlignedText text, Buffers& buffers) const {
  const std::size_t bytes = text.text.size();
  for (std::size_t i = 0; i < passes_.size() && !text.text.empty(); ++i) {
    Rewriter& out = buffers[i % buffers.size()];
    out.start(text);
    passes_[i](text.text, out);
    text = out.result();
    require_modest_growth(bytes, text.text.size());
  }
  return text;
}

}  // namespace nlptrain::text
