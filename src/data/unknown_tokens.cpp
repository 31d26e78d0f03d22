#include "nlptrain/data/unknown_tokens.h"

#include <algorithm>
#include <map>
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/text/spaced_words.h"

namespace nlptrain::data {
namespace {

std::int64_t tally_of(const Counts& counts, const std::string& name) {
  const auto found = counts.find(name);
  return found == counts.end() ? 0 : found->second;
}

}  // namespace

UnknownTokens::UnknownTokens(const text::Tokenizer& tokenizer, Side side)
    : tokenizer_(tokenizer),
      side_(side),
      noun_(side == Side::kTarget ? "target_tokens" : "tokens") {}

void UnknownTokens::tally(std::string_view text, std::span<const text::TokenId> ids,
                          Counts& counts) const {
  constexpr std::size_t kBytesLookedAt = 2000;
  const std::optional<text::TokenId> unknown = tokenizer_.unknown();
  const std::int64_t found = std::ranges::count(ids, unknown);
  counts[noun_] += std::ranges::count_if(
      ids, [&](text::TokenId id) { return id == unknown || !tokenizer_.is_special(id); });
  counts["unknown_" + noun_] += found;
  if (!unknown || found == 0 || tokenizer_.is_built_from_corpus()) return;
  // Some corpora spell the token out, and nothing of those is lost.
  const std::int64_t spelt =
      std::min(found, std::ssize(split(text, tokenizer_.token(*unknown))) - 1);
  counts[noun_ + " spelt"] += spelt;
  if (spelt == found) return;
  const auto is_unknown = [&](std::string_view part) {
    text::TokenIds alone;
    tokenizer_.append_plain(part, kBytesLookedAt, alone);
    return std::ranges::count(alone, *unknown) > 0;
  };
  std::map<std::string_view, std::int64_t> characters;
  for (const std::string_view word : split(utf8_prefix(text, kBytesLookedAt), " ")) {
    if (!is_unknown(word)) continue;
    for (const std::string_view character : text::characters_of(word)) ++characters[character];
  }
  for (const auto& [character, count] : characters) {
    if (!is_unknown(character)) continue;
    counts[fmt::format("{} lack {}", noun_, character)] += count;
    counts[noun_ + " characters"] += count;
  }
}

std::string UnknownTokens::commonest_characters(const Counts& counts) const {
  constexpr std::size_t kMostNamed = 10;
  const std::string prefix = noun_ + " lack ";
  std::vector<std::pair<std::int64_t, std::string>> ranked;
  for (const auto& [name, count] : counts) {
    if (name.starts_with(prefix)) ranked.emplace_back(-count, name.substr(prefix.size()));
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), kMostNamed));
  std::string named = ranked.empty() ? "" : ", most often for";
  for (const auto& [count, character] : ranked) named += " " + character;
  return named;
}

void UnknownTokens::require_few(const Counts& counts, const std::string& key,
                                const std::optional<double>& most) const {
  constexpr double kMostOfInputs = 0.2;
  constexpr double kMostOfTargets = 0.01;
  if (!tokenizer_.unknown() || (!most && tokenizer_.is_built_from_corpus())) return;
  const double limit = most.value_or(side_ == Side::kInput ? kMostOfInputs : kMostOfTargets);
  const std::int64_t all = tally_of(counts, noun_);
  const std::int64_t lost =
      tally_of(counts, "unknown_" + noun_) - tally_of(counts, noun_ + " spelt");
  if (static_cast<double>(lost) <= limit * static_cast<double>(all)) return;
  // An emoji may be half of one short text, which says nothing of its language.
  constexpr std::int64_t kFewestToJudge = 8;
  if (!most && side_ == Side::kInput &&
      std::max(lost, tally_of(counts, noun_ + " characters")) < kFewestToJudge)
    return;
  throw InputError(
      "{}: {} of its {} {} ({:.1f}%) are unknown, so the model cannot {} them{}. Take a model "
      "whose vocabulary has them, or raise data.max_unknown from {}",
      key, lost, all, replace_all(noun_, "_", " "),
      100 * static_cast<double>(lost) / static_cast<double>(all),
      side_ == Side::kInput ? "read" : "write", commonest_characters(counts), limit);
}

bool is_private_tally(const std::string& name) {
  return name.find(' ') != std::string::npos;
}

}  // namespace nlptrain::data
