#pragma once

#include <string>
#include "nlptrain/data/text_pairs.h"

namespace nlptrain::data {

/// Columns of a record, or languages in its `translation` object, as the WMT data sets have them.
/// For one that is empty, the usual names are tried.
struct TranslationColumns {
  std::string source;
  std::string target;
};

/// Both sides are text.
PairFormat translation_format(const TranslationColumns& columns, Role::Need target);

}  // namespace nlptrain::data
