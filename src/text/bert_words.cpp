#include "nlptrain/text/bert_words.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

#include "characters.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::text {
namespace {

bool is_control(Character c) {
  if (c < kFirstNonAscii) return (c < ' ' && c != '\t' && c != '\n' && c != '\r') || c == 0x7f;
  const auto category = utf8proc_category(c);
  return c == kReplacement ||
         (category >= UTF8PROC_CATEGORY_CC && category <= UTF8PROC_CATEGORY_CO);
}

// ASCII symbols such as $ and + count too, though Unicode does not call them punctuation.
bool is_punctuation(Character c) {
  if (c < kFirstNonAscii) {
    const auto ascii = static_cast<char>(c);
    return c > ' ' && c < 0x7f && !is_ascii_alphanumeric(ascii);
  }
  const auto category = utf8proc_category(c);
  return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

bool is_ideograph(Character c) {
  constexpr std::array<std::pair<Character, Character>, 7> kBlocks{{{0x3400, 0x4dbf},
                                                                    {0x4e00, 0x9fff},
                                                                    {0xf900, 0xfaff},
                                                                    {0x20000, 0x2a6df},
                                                                    {0x2a700, 0x2b81f},
                                                                    {0x2b920, 0x2ceaf},
                                                                    {0x2f800, 0x2fa1f}}};
  return std::ranges::any_of(kBlocks,
                             [&](auto block) { return c >= block.first && c <= block.second; });
}

class WordCutter {
 public:
  WordCutter(const BertNormalisation& normalisation,
             const std::function<bool(std::string_view)>& consume)
      : normalisation_(normalisation), consume_(consume) {}

  void cut(std::string_view text) {
    while (!text.empty() && !stopped_) {
      const Character c = take_character(text);
      if (normalisation_.clean && is_control(c)) continue;
      if (c < kFirstNonAscii) {
        add(normalisation_.lowercase && is_ascii_upper(static_cast<char>(c)) ? c - 'A' + 'a' : c);
        continue;
      }
      const bool stands_alone = normalisation_.split_chinese && is_ideograph(c);
      if (stands_alone) end_word();
      add_without_accents(c);
      if (stands_alone) end_word();
    }
    end_word();
  }

 private:
  void add_without_accents(Character c) {
    std::array<Character, 8> parts{c};
    const auto count =
        normalisation_.strip_accents
            ? utf8proc_decompose_char(c, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, nullptr)
            : 1;
    for (const Character part :
         std::span(parts).first(std::clamp<std::ptrdiff_t>(count, 0, parts.size()))) {
      if (normalisation_.strip_accents && utf8proc_category(part) == UTF8PROC_CATEGORY_MN) continue;
      add(normalisation_.lowercase ? utf8proc_tolower(part) : part);
      // The one letter whose lower case is two characters: İ gives i and a combining dot.
      if (normalisation_.lowercase && part == 0x130) add(0x307);
    }
  }

  void add(Character c) {
    if (is_space(c)) {
      end_word();
      return;
    }
    const bool stands_alone = is_punctuation(c);
    if (stands_alone) end_word();
    if (c < kFirstNonAscii) {
      word_ += static_cast<char>(c);
    } else {
      append_character(c, word_);
    }
    if (stands_alone) end_word();
  }

  void end_word() {
    if (!word_.empty() && !stopped_) stopped_ = !consume_(word_);
    word_.clear();
  }

  const BertNormalisation& normalisation_;
  const std::function<bool(std::string_view)>& consume_;
  std::string word_;
  bool stopped_ = false;
};

}  // namespace

void for_each_bert_word(std::string_view text, const BertNormalisation& normalisation,
                        const std::function<bool(std::string_view)>& consume) {
  WordCutter(normalisation, consume).cut(text);
}

}  // namespace nlptrain::text
