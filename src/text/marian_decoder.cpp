#include "marian_decoder.h"

#include <set>

#include "byte_alphabet.h"
#include "characters.h"
#include "flat_table.h"
#include "nlptrain/text/unigram.h"

namespace nlptrain::text {
namespace {

class MarianDecoder {
 public:
  explicit MarianDecoder(const Definition& definition)
      : model_(definition.marian->source), kinds_(model_.pieces.size()) {
    for (const auto& piece : model_.pieces) kinds_.set(piece.text, piece.kind);
    for (const AddedToken& token : definition.added) {
      if (token.special) special_.insert(token.content);
    }
  }

  void operator()(Decoder::Tokens& tokens) const {
    std::string text;
    std::vector<std::string_view> run;
    for (const Decoder::Token& token : tokens) {
      if (special_.contains(token.text)) {
        text += text_of_run(std::exchange(run, {})) + token.text + ' ';
      } else {
        run.emplace_back(token.text);
      }
    }
    text = replace_all(text + text_of_run(run), kWordMark, " ");
    const std::string_view rest = without_leading_space(text, is_python_space);
    tokens = {{std::string(without_trailing_space(rest, is_python_space))}};
  }

 private:
  using Kind = SentencePieceModel::Kind;

  // A piece that the model lacks keeps its mark even at the start.
  [[nodiscard]] std::string text_of_run(const std::vector<std::string_view>& run) const {
    std::string bytes;
    bool drops_mark = model_.adds_first_mark || model_.squeezes_spaces;
    for (std::string_view piece : run) {
      const Kind* kind = kinds_.find(piece);
      if (kind != nullptr && *kind == Kind::kControl) continue;
      if (kind != nullptr && drops_mark && piece.starts_with(kWordMark))
        piece.remove_prefix(kWordMark.size());
      const auto byte =
          kind != nullptr && *kind == Kind::kByte ? fallback_byte(piece) : std::nullopt;
      bytes += byte ? std::string(1, *byte) : std::string(piece);
      drops_mark = drops_mark && model_.squeezes_spaces && bytes.empty();
    }
    // Each stray byte becomes a U+FFFD of its own.
    std::string text;
    for (std::string_view rest = bytes; !rest.empty();)
      append_character(take_character(rest), text);
    return text;
  }

  const SentencePieceModel& model_;
  FlatTable<std::string_view, Kind> kinds_;
  std::set<std::string_view> special_;
};

}  // namespace

Decoder::Step marian_decoder(const Definition& definition) {
  return MarianDecoder(definition);
}

}  // namespace nlptrain::text
