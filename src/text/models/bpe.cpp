#include <limits>

#include "../characters.h"
#include "../model.h"
#include "byte_fallback.h"
#include "merges.h"

namespace nlptrain::text {
namespace {

class BpeModel {
 public:
  BpeModel(const Definition& definition, const Vocabulary& vocabulary)
      : model_(definition.model),
        vocabulary_(vocabulary),
        merges_(model_, vocabulary),
        fallback_(definition, vocabulary) {
    for (Character c = 0; c < std::ssize(character_ids_); ++c) {
      std::string token;
      append_character(c, token);
      character_ids_[c] = vocabulary.find_piece(token, /*with_special=*/false);
    }
  }

  void operator()(std::string_view word, const Pieces& pieces) const {
    if (const auto id = model_.ignores_merges ? vocabulary_.find_piece(word, pieces.with_special)
                                              : std::nullopt) {
      pieces.add(*id, {0, word.size()});
      return;
    }
    if (word.size() > std::numeric_limits<std::int32_t>::max() / 2)
      throw InputError("a word of {} bytes is too long to tokenise", word.size());
    Symbols symbols = symbols_of(word, pieces.with_special);
    merges_.apply(symbols);
    for (std::size_t begin = 0; const auto [id, bytes] : symbols) {
      pieces.add(id, {begin, begin + bytes});
      begin += bytes;
    }
  }

 private:
  // A character that the model cannot spell at all is left out, as in `tokenizers`.
  [[nodiscard]] Symbols symbols_of(std::string_view word, bool with_special) const {
    Symbols symbols;
    std::optional<Symbol> unknown;  // It waits for any neighbours that it is to be fused with.
    const auto end_unknown = [&] {
      if (unknown) symbols.push_back(*unknown);
      unknown.reset();
    };
    std::string marked;
    for (std::string_view rest = word; !rest.empty();) {
      const std::string_view from_here = rest;
      const Character c = take_character(rest);
      const auto bytes = static_cast<std::uint32_t>(from_here.size() - rest.size());
      const std::string_view spelling =
          mark(from_here.substr(0, bytes), from_here.size() == word.size(), rest.empty(), marked);
      std::optional<TokenId> id;
      if (spelling.size() == bytes && c < std::ssize(character_ids_)) id = character_ids_[c];
      if (!id) id = vocabulary_.find_piece(spelling, with_special);
      if (id) {
        end_unknown();
        symbols.push_back({*id, bytes});
      } else if (fallback_.covers(spelling)) {
        for (const char byte : spelling) symbols.push_back({fallback_.id_of(byte), 1});
      } else if (unknown && model_.fuses_unknown) {
        unknown->bytes += bytes;
      } else if (model_.unknown) {
        end_unknown();
        unknown = Symbol{*model_.unknown, bytes};
      }
    }
    end_unknown();
    return symbols;
  }

  // The character with the marks of its place in the word. The result may lie in `marked`.
  std::string_view mark(std::string_view character, bool is_first, bool is_last,
                        std::string& marked) const {
    const std::string_view prefix = is_first ? std::string_view() : model_.continuation_prefix;
    const std::string_view suffix = is_last ? model_.word_end_suffix : std::string_view();
    if (prefix.empty() && suffix.empty()) return character;
    return marked.assign(prefix).append(character).append(suffix);
  }

  const ModelDefinition& model_;
  const Vocabulary& vocabulary_;
  Merges merges_;
  ByteFallback fallback_;
  // Of the first code points, which include the byte-level alphabet.
  std::array<std::optional<TokenId>, 0x180> character_ids_{};
};

}  // namespace

Model bpe_model(const Definition& definition, const Vocabulary& vocabulary) {
  return BpeModel(definition, vocabulary);
}

}  // namespace nlptrain::text
