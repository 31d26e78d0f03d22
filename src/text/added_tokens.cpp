#include "added_tokens.h"

namespace nlptrain::text {
namespace {

std::uint64_t edge_of(std::uint32_t node, unsigned char byte) {
  return std::uint64_t{node} << 8U | byte;
}

std::size_t total_bytes(const std::vector<AddedTokenFinder::Entry>& entries) {
  std::size_t bytes = 0;
  for (const auto& entry : entries) bytes += entry.spelling.size();
  return bytes;
}

}  // namespace

AddedTokenFinder::AddedTokenFinder(std::vector<Entry> entries)
    : entries_(std::move(entries)), children_(total_bytes(entries_)), ending_at_(1) {
  for (const Entry& entry : entries_) {
    if (entry.spelling.empty()) continue;
    starts_token_[static_cast<unsigned char>(entry.spelling.front())] = true;
    std::uint32_t node = 0;
    for (const char byte : entry.spelling) {
      const std::uint64_t edge = edge_of(node, byte);
      if (children_.find(edge) == nullptr) {
        children_.set(edge, ending_at_.size());
        ending_at_.push_back(nullptr);
      }
      node = *children_.find(edge);
    }
    if (ending_at_[node] == nullptr || entry.id < ending_at_[node]->id) ending_at_[node] = &entry;
    if (entry.token->single_word && !word_character_)
      word_character_ = regex_pattern(fmt::format("[{}]", kWordCharacters));
  }
}

const AddedTokenFinder::Entry* AddedTokenFinder::longest_at(std::string_view text,
                                                            bool with_special) const {
  const Entry* longest = nullptr;
  std::uint32_t node = 0;
  for (const char byte : text) {
    const std::uint32_t* child = children_.find(edge_of(node, byte));
    if (child == nullptr) break;
    node = *child;
    const Entry* entry = ending_at_[node];
    if (entry != nullptr && (with_special || !entry->token->special)) longest = entry;
  }
  return longest;
}

bool AddedTokenFinder::touches_word(std::string_view text, Span match) const {
  const std::size_t before = match.begin == 0 ? 0 : utf8_prefix(text, match.begin - 1).size();
  const std::size_t after = end_of_character(text, match.end);
  return word_character_->find(text.substr(before, match.begin - before), 0) ||
         word_character_->find(text.substr(match.end, after - match.end), 0);
}

bool AddedTokenFinder::partition(const AlignedText& aligned, bool with_special,
                                 const Visit& visit) const {
  const std::string_view text = aligned.text;
  const auto pass_on = [&](std::optional<TokenId> id, Span part) {
    return part.begin >= part.end || visit(id, aligned.slice(part));
  };
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size() && !entries_.empty(); ++at) {
    if (!starts_token_[static_cast<unsigned char>(text[at])]) continue;
    const Entry* entry = longest_at(text.substr(at), with_special);
    if (entry == nullptr) continue;
    Span match{at, at + entry->spelling.size()};
    // The search goes on from here, even into white space that this token swallows.
    at = match.end - 1;
    if (entry->token->single_word && touches_word(text, match)) continue;
    if (entry->token->lstrip) {
      const std::size_t gap = match.begin - std::min(match.begin, done);
      match.begin = done + without_trailing_space(text.substr(done, gap)).size();
    }
    if (entry->token->rstrip)
      match.end =
          text.size() - without_leading_space(text.substr(std::max(match.end, done))).size();
    if (!pass_on(std::nullopt, {done, match.begin}) || !pass_on(entry->id, match)) return false;
    done = match.end;
  }
  return pass_on(std::nullopt, {done, text.size()});
}

}  // namespace nlptrain::text
