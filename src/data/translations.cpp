#include "nlptrain/data/translations.h"

#include "columns.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::data {
namespace {

struct Side {
  std::vector<std::string> names;
  const char* key;
  bool is_needed;
};

Json text_in(const Json& record, const Side& side, const std::string& place) {
  const std::string nested = find_column(record, {"translation"});
  const bool is_nested = !nested.empty() && record[nested].is_object();
  const Json& columns = is_nested ? record[nested] : record;
  const std::string column = find_column(columns, side.names);
  if (column.empty() && side.is_needed)
    throw InputError("{}: {}", place,
                     describe_missing_column(columns, side.names.front(), side.key));
  if (column.empty() || columns[column].is_null()) return "";
  if (!columns[column].is_string()) {
    throw InputError("{}: \"{}\" must be text, got {}", place, column,
                     utf8_prefix(to_line(columns[column]), 60));
  }
  return columns[column];
}

using Names = std::vector<std::string>;

}  // namespace

PairFormat translation_format(const TranslationColumns& columns, bool needs_target) {
  const Side source{
      columns.source.empty() ? Names{"source", "src", "input", "text"} : Names{columns.source},
      "data.source_column", true};
  const Side target{columns.target.empty() ? Names{"target", "tgt", "output", "translation"}
                                           : Names{columns.target},
                    "data.target_column", needs_target};
  Names names = source.names;
  names.insert(names.end(), target.names.begin(), target.names.end());
  return {.from_record =
              [source, target](const Json& record, const std::string& place) {
                return TextPair{text_in(record, source, place), text_in(record, target, place),
                                place};
              },
          .columns = names};
}

}  // namespace nlptrain::data
