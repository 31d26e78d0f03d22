#include "nlptrain/text/tokenizer.h"

#include <algorithm>
#include <limits>

#include "files/saving.h"
#include "fingerprint.h"
#include "pipeline.h"

namespace nlptrain::text {
namespace {

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

bool cut_to(std::size_t limit, TokenIds& ids) {
  if (ids.size() <= limit) return true;
  ids.resize(limit);
  return false;
}

}  // namespace

Tokenizer::Tokenizer(Definition definition)
    : pipeline_(std::make_shared<const Pipeline>(std::move(definition))) {
  if (!pipeline_->definition().marian || pipeline_->definition().is_for_targets) return;
  Definition targets = pipeline_->definition();
  targets.is_for_targets = true;
  targets_ = std::make_shared<const Tokenizer>(std::move(targets));
}

TokenIds Tokenizer::encode(std::string_view text) const {
  TokenIds ids = framing().before;
  append_past(text, kUnlimited, ids);
  ids.insert(ids.end(), framing().after.begin(), framing().after.end());
  return ids;
}

Encoding Tokenizer::encode_with_offsets(std::string_view text) const {
  Encoding encoding{framing().before, std::vector<Span>(framing().before.size())};
  pipeline_->append(text, encoding);
  encoding.ids.insert(encoding.ids.end(), framing().after.begin(), framing().after.end());
  encoding.offsets.resize(encoding.ids.size());
  return encoding;
}

bool Tokenizer::append(std::string_view text, std::size_t limit, TokenIds& ids) const {
  append_past(text, limit, ids);
  return cut_to(limit, ids);
}

bool Tokenizer::append_plain(std::string_view text, std::size_t limit, TokenIds& ids) const {
  pipeline_->append(text, /*with_special=*/false, limit, ids);
  return cut_to(limit, ids);
}

bool Tokenizer::append_truncated(std::string_view text, std::size_t limit, TokenIds& ids) const {
  if (!truncation_.keeps_end) return append(text, limit, ids);
  // Far enough back that the cut changes none of the tokens that are kept.
  constexpr std::size_t kLongestToken = 256;
  constexpr std::size_t kSpareTokens = 512;
  const std::size_t enough = (std::min(limit, text.size()) + kSpareTokens) * kLongestToken;
  const std::size_t skipped = text.size() - std::min(text.size(), enough);
  const std::size_t held = ids.size();
  append_past(text.substr(utf8_prefix(text, skipped).size()), kUnlimited, ids);
  const std::size_t excess = ids.size() - std::min(ids.size(), std::max(limit, held));
  const auto first = ids.begin() + static_cast<std::ptrdiff_t>(held);
  ids.erase(first, first + static_cast<std::ptrdiff_t>(excess));
  return excess == 0 && skipped == 0;
}

void Tokenizer::append_past(std::string_view text, std::size_t limit, TokenIds& ids) const {
  pipeline_->append(text, /*with_special=*/true, limit, ids);
}

const Tokenizer& Tokenizer::for_targets() const {
  return targets_ ? *targets_ : *this;
}

std::string Tokenizer::decode(const TokenIds& ids) const {
  Decoder::Tokens tokens;
  tokens.reserve(ids.size());
  for (const TokenId id : ids)
    tokens.push_back({valid_utf8(token(id)), pipeline_->vocabulary().is_added(id)});
  return pipeline_->decoder().decode(std::move(tokens));
}

std::string Tokenizer::tidy(std::string text) const {
  if (!pipeline_->definition().cleans_spaces) return text;
  for (const std::string_view spaced :
       {" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"})
    text = replace_all(text, spaced, trim(spaced));
  return text;
}

// The decoder knows how the vocabulary spells a space.
bool Tokenizer::continues_word(TokenId id) const {
  // A suffix marks the token before, so nothing can be told from this one.
  if (pipeline_->vocabulary().is_added(id) ||
      !pipeline_->definition().model.word_end_suffix.empty())
    return false;
  const std::string text = pipeline_->decoder().decode({{"a"}, {valid_utf8(token(id))}});
  std::string_view after = text;
  take_prefix(after, 1);
  return !after.empty() && !is_space(take_character(after));
}

std::optional<TokenId> Tokenizer::find(std::string_view token) const {
  return pipeline_->vocabulary().find(token);
}

const std::string& Tokenizer::token(TokenId id) const {
  return pipeline_->definition().tokens.at(id);
}

TokenId Tokenizer::size() const {
  return static_cast<TokenId>(pipeline_->definition().tokens.size());
}

bool Tokenizer::is_special(TokenId id) const {
  return pipeline_->vocabulary().is_special(id);
}

bool Tokenizer::lowercases() const {
  return pipeline_->normaliser().lowercases();
}

const Framing& Tokenizer::framing() const {
  return pipeline_->definition().framing;
}

Algorithm Tokenizer::algorithm() const {
  return pipeline_->definition().model.algorithm;
}

std::optional<TokenId> Tokenizer::unknown() const {
  return pipeline_->definition().model.unknown;
}

bool Tokenizer::is_built_from_corpus() const {
  return pipeline_->definition().family == Family::kWords;
}

void Tokenizer::set_truncation(const Truncation& truncation) {
  truncation_ = truncation;
  if (!targets_) return;
  // Copies of this tokenizer share the old one.
  Tokenizer targets = *targets_;
  targets.truncation_ = truncation;
  targets_ = std::make_shared<const Tokenizer>(std::move(targets));
}

std::string Tokenizer::fingerprint() const {
  return fingerprint_of(pipeline_->definition(), pipeline_->vocabulary());
}

void Tokenizer::save(const std::filesystem::path& folder, const Json& config) const {
  Json overrides = config.is_null() ? Json::object() : config;
  if (truncation_.keeps_end) overrides["truncation_side"] = "left";
  save_files(pipeline_->definition(), pipeline_->vocabulary(), folder, overrides);
}

}  // namespace nlptrain::text
