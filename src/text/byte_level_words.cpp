#include "nlptrain/text/byte_level_words.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "characters.h"
#include "nlptrain/core/error.h"

namespace nlptrain::text {
namespace {

// White space is spelt out, because PCRE2's \s also takes U+180E, which Unicode's does not.
constexpr std::string_view kWordPattern =
    R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\t-\r\x85\p{Z}\p{L}\p{N}]+)"
    R"(|[\t-\r\x85\p{Z}]+(?![^\t-\r\x85\p{Z}])|[\t-\r\x85\p{Z}]+)";

// The text is matched a window at a time, so that what lies past the caller's limit is never read.
constexpr std::size_t kWindowBytes = 4096;
// A match that has this much text after it cannot be changed by more: ' may yet become 'll.
constexpr std::size_t kLookaheadBytes = 2;

using Code = std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)>;
using MatchData = std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)>;

[[noreturn]] void fail(int status) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(status, message.data(), message.size());
  throw Error("cannot cut text into words: {}", reinterpret_cast<const char*>(message.data()));
}

Code compile_word_pattern() {
  int status = 0;
  PCRE2_SIZE offset = 0;
  Code code(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(kWordPattern.data()), kWordPattern.size(),
                          PCRE2_UTF | PCRE2_ANCHORED, &status, &offset, nullptr),
            pcre2_code_free);
  if (!code) fail(status);
  // Where executable memory is forbidden this fails, and the pattern is interpreted.
  pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);
  return code;
}

// `text` must be valid UTF-8, and not empty.
std::string_view first_word(std::string_view text, pcre2_match_data* match) {
  static const Code kCode = compile_word_pattern();
  const int status = pcre2_match(kCode.get(), reinterpret_cast<PCRE2_SPTR>(text.data()),
                                 text.size(), 0, PCRE2_NO_UTF_CHECK, match, nullptr);
  if (status < 0) fail(status);
  return text.substr(0, pcre2_get_ovector_pointer(match)[1]);
}

}  // namespace

void for_each_byte_level_word(std::string_view text, bool add_prefix_space,
                              std::size_t enough_bytes,
                              const std::function<bool(std::string_view)>& consume) {
  const MatchData match(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!match) fail(PCRE2_ERROR_NOMEMORY);
  std::string window = add_prefix_space && !text.starts_with(' ') ? " " : "";
  while (!text.empty()) {
    // Doubling keeps the time linear in a word that outgrows the window.
    move_valid_utf8(text, std::max(kWindowBytes, 2 * window.size()), window);
    std::string_view rest = window;
    while (!rest.empty()) {
      const std::string_view word = first_word(rest, match.get());
      const bool whole = text.empty() || rest.size() - word.size() >= kLookaheadBytes;
      if (!whole && word.size() <= enough_bytes) break;
      if (!consume(word) || !whole) return;
      rest.remove_prefix(word.size());
    }
    window.erase(0, window.size() - rest.size());
  }
}

}  // namespace nlptrain::text
