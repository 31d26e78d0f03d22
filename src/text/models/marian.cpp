#include "../model.h"
#include "../segmenter.h"

namespace nlptrain::text {
namespace {

// The length of a code such as ">>fra<<" that the text begins with, or 0.
std::size_t language_code_size(std::string_view text) {
  constexpr std::string_view kEnd = "<<";
  const std::size_t end = text.starts_with(">>") ? text.find(kEnd) : std::string_view::npos;
  return end == std::string_view::npos ? 0 : end + kEnd.size();
}

}  // namespace

Model marian_model(const Definition& definition, const Vocabulary& vocabulary) {
  const MarianModels& models = *definition.marian;
  return [&vocabulary, unknown = unknown_of(definition),
          segmenter = Segmenter(definition.is_for_targets ? models.target : models.source)](
             std::string_view text, const Pieces& pieces) {
    const auto add = [&](std::string_view piece, Span origin) {
      const std::optional<TokenId> id = vocabulary.find(piece);
      pieces.add(id && (pieces.with_special || !vocabulary.is_special(*id)) ? *id : unknown,
                 origin);
    };
    const std::size_t code = language_code_size(text);
    if (code > 0) add(text.substr(0, code), {0, code});
    segmenter.cut(text.substr(code), [&](std::string_view piece, Span origin) {
      add(piece, {code + origin.begin, code + std::max<std::size_t>(origin.end, 1)});
    });
  };
}

}  // namespace nlptrain::text
