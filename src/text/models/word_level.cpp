#include "../model.h"

namespace nlptrain::text {

Model word_level_model(const Definition& definition, const Vocabulary& vocabulary) {
  return
      [&vocabulary, unknown = unknown_of(definition)](std::string_view word, const Pieces& pieces) {
        pieces.add(vocabulary.find_piece(word, pieces.with_special).value_or(unknown),
                   {0, word.size()});
      };
}

}  // namespace nlptrain::text
