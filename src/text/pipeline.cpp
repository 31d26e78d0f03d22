#include "pipeline.h"

#include <algorithm>

#include "marian_decoder.h"
#include "offset_trimming.h"

namespace nlptrain::text {
namespace {

// Ends a text that has only added tokens, and so no word to stop at.
constexpr std::size_t kMaxTokensPastLimit = 1U << 16U;

Definition checked(Definition definition) {
  std::erase_if(definition.added, [](const AddedToken& token) { return token.content.empty(); });
  // So that the fingerprint does not depend on the order in the files.
  std::ranges::sort(definition.added, [](const AddedToken& a, const AddedToken& b) {
    return a.content.size() != b.content.size() ? a.content.size() > b.content.size()
                                                : a.content < b.content;
  });
  const Framing& framing = definition.framing;
  for (const TokenIds& part : {framing.before, framing.between, framing.after}) {
    for (const TokenId id : part) {
      if (id < 0 || id >= std::ssize(definition.tokens))
        throw InputError("the vocabulary has no id {}", id);
    }
  }
  return definition;
}

Model model_for(const Definition& definition, const Vocabulary& vocabulary) {
  if (definition.marian) return marian_model(definition, vocabulary);
  const Algorithm algorithm = definition.model.algorithm;
  if (algorithm == Algorithm::kWordPiece) return wordpiece_model(definition, vocabulary);
  if (algorithm == Algorithm::kBpe) return bpe_model(definition, vocabulary);
  if (algorithm == Algorithm::kUnigram) return unigram_model(definition, vocabulary);
  return word_level_model(definition, vocabulary);
}

// At least `bytes` of the text, and on to a space if one is near: the pieces of a word's start can
// depend on its end.
std::string_view front_of(std::string_view text, std::size_t bytes) {
  constexpr std::size_t kLongestWholeWord = 1U << 16U;
  const std::string_view most = utf8_prefix(text, bytes + kLongestWholeWord);
  return most.substr(0, most.find(' ', bytes));
}

}  // namespace

Pipeline::Pipeline(Definition definition)
    : definition_(checked(std::move(definition))),
      vocabulary_(definition_),
      normaliser_(definition_.normalisers),
      original_tokens_(finder_for(/*normalised=*/false)),
      normalised_tokens_(finder_for(/*normalised=*/true)),
      splitter_(definition_.splitters),
      model_(model_for(definition_, vocabulary_)),
      decoder_(definition_.marian ? Decoder(marian_decoder(definition_))
                                  : Decoder(definition_.decoders)) {}

AddedTokenFinder Pipeline::finder_for(bool normalised) const {
  std::vector<AddedTokenFinder::Entry> entries;
  Normaliser::Buffers buffers;
  for (const AddedToken& token : definition_.added) {
    if (token.normalised != normalised) continue;
    std::string spelling = valid_utf8(token.content);
    if (normalised) spelling = std::string(normaliser_.apply({spelling}, buffers).text);
    entries.push_back({spelling, &token, vocabulary_.required(token.content)});
  }
  return AddedTokenFinder(std::move(entries));
}

void Pipeline::run(const AlignedText& text, bool with_special, const AddedConsumer& take_added,
                   WordConsumer take_word) const {
  const WordConsumer split = splitter_.feeding(std::move(take_word));
  const AddedTokenFinder::Visit take_normalised = [&](auto id, const AlignedText& part) {
    return id ? take_added(*id, part) : split(part);
  };
  Normaliser::Buffers buffers;
  std::ignore =
      original_tokens_.partition(text, with_special, [&](auto id, const AlignedText& part) {
        if (id) return take_added(*id, part);
        return normalised_tokens_.partition(normaliser_.apply(part, buffers), with_special,
                                            take_normalised);
      });
}

// Returns whether the text reached `margin` tokens past the limit.
bool Pipeline::append_with_margin(std::string_view text, bool with_special, std::size_t limit,
                                  std::size_t margin, TokenIds& ids) const {
  std::optional<std::size_t> kept;
  const auto goes_on = [&](bool may_end) {
    if (may_end && !kept) kept = ids.size();
    return !kept || ids.size() - limit < margin;
  };
  const Pieces pieces{.ids = ids, .with_special = with_special};
  run(
      OriginalText(text, splitter_.needs_origins()).view(), with_special,
      [&](TokenId id, const AlignedText& /*part*/) {
        ids.push_back(id);
        return goes_on(ids.size() > limit && ids.size() - limit > kMaxTokensPastLimit);
      },
      [&](const AlignedText& word) {
        model_(word.text, pieces);
        return goes_on(ids.size() > limit);
      });
  if (!kept) return false;
  const bool has_margin = ids.size() - limit >= margin;
  ids.resize(*kept);
  return has_margin;
}

// Each stage reads all that it is given, so a long text is tried in ever longer parts.
void Pipeline::append(std::string_view text, bool with_special, std::size_t limit,
                      TokenIds& ids) const {
  // Cutting a text changes its last tokens, so a part must reach well past those that are wanted.
  const std::size_t margin = std::max<std::size_t>(64, definition_.model.max_word_characters);
  constexpr std::size_t kBytesPerToken = 8;
  const std::size_t held = ids.size();
  const std::size_t wanted = std::min(limit - std::min(limit, held), text.size());
  for (std::size_t bytes = (wanted + margin) * kBytesPerToken; bytes < text.size() / 2;
       bytes *= 4) {
    if (append_with_margin(front_of(text, bytes), with_special, limit, margin, ids)) return;
    ids.resize(held);
  }
  append_with_margin(text, with_special, limit, 0, ids);
}

void Pipeline::append(std::string_view text, Encoding& encoding) const {
  std::vector<Span>& offsets = encoding.offsets;
  const ModelDefinition& model = definition_.model;
  const std::size_t first = offsets.size();
  const auto trim = [&](std::size_t at, std::string_view token) {
    if (definition_.trimming)
      offsets[at] = trimmed(offsets[at], text, token, *definition_.trimming, at == first);
  };
  run(
      OriginalText(text, /*with_origins=*/true).view(), /*with_special=*/true,
      [&](TokenId id, const AlignedText& part) {
        encoding.ids.push_back(id);
        offsets.push_back(part.origin_of({0, part.text.size()}));
        trim(offsets.size() - 1, part.text);
        return true;
      },
      [&](const AlignedText& word) {
        const std::size_t held = offsets.size();
        model_(word.text, {encoding.ids, &offsets});
        for (std::size_t at = held; at < offsets.size(); ++at) {
          const TokenId id = encoding.ids[at];
          // Unigram spells an unknown token as the text that it stands for.
          const bool is_own_text = model.algorithm == Algorithm::kUnigram && id == model.unknown;
          const Span piece = std::exchange(offsets[at], word.origin_of(offsets[at]));
          trim(at, is_own_text ? word.slice(piece).text : definition_.tokens[id]);
        }
        return true;
      });
}

}  // namespace nlptrain::text
