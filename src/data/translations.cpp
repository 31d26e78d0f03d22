#include "nlptrain/data/translations.h"

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::data {

PairFormat translation_format(const TranslationColumns& columns, Role::Need target) {
  return {.source = Role::of("data.source_column", columns.source,
                             {"source", "src", "input", "text"}, Role::Need::kInput),
          .target = Role::of("data.target_column", columns.target,
                             {"target", "tgt", "output", "translation"}, target),
          .side_of =
              [](const Json& cell) {
                if (cell.is_string()) return cell;
                throw InputError("must be text, got {}", utf8_prefix(to_line(cell), 60));
              },
          .nested = "translation",
          .has_usual_order = true};
}

}  // namespace nlptrain::data
