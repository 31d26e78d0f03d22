#include "marked_spans.h"

#include <algorithm>

#include "data_file.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/text/words.h"

namespace nlptrain::data {
namespace {

Json first_field(const Json& span, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (span.contains(name)) return span[name];
  }
  return {};
}

// [start, end, type, text or null]
Json span_fields(const Json& span) {
  if (span.is_array() && span.size() == 3) return Json::array({span[0], span[1], span[2], nullptr});
  Json type = first_field(span, {"label", "labels", "type", "entity_group", "tag"});
  if (type.is_array() && type.size() == 1) type = Json(type.front());
  return Json::array({first_field(span, {"start", "start_offset", "begin"}),
                      first_field(span, {"end", "end_offset"}), type, first_field(span, {"text"})});
}

// Label Studio's full export has a list of annotations, each with the results of one annotator.
Json spans_of_annotations(const Json& annotations) {
  Json results;
  for (const Json& annotation : annotations) {
    if (first_field(annotation, {"was_cancelled"}) == true) continue;
    if (!results.is_null())
      throw InputError("it has several annotations; export one for each text");
    results = first_field(annotation, {"result"});
  }
  Json spans = Json::array();
  for (const Json& result : results) {
    if (const Json value = first_field(result, {"value"}); value.contains("labels"))
      spans.push_back(value);
  }
  return spans;
}

MarkedSpan marked_span(const Json& span, const std::string& text,
                       const std::vector<std::size_t>& positions) {
  const Json fields = span_fields(span);
  const auto shown = [&] { return std::string(utf8_prefix(to_line(span), 100)); };
  const auto is_offset = [](const Json& value) { return value.is_number_integer() && value >= 0; };
  if (!is_offset(fields[0]) || !is_offset(fields[1]) || !fields[2].is_string() ||
      trim(text_of(fields[2])).empty())
    throw InputError("a span must have a start, an end and one label, got {}", shown());
  if (fields[0] >= fields[1] || fields[1] > positions.back())
    throw InputError("the span {} is not within the text's {} code points", shown(),
                     positions.back());
  const text::Span bytes{byte_of_character(positions, fields[0]),
                         byte_of_character(positions, fields[1])};
  const std::string_view there =
      std::string_view(text).substr(bytes.begin, bytes.end - bytes.begin);
  // Label Studio writes a line break as an escape.
  if (fields[3].is_string() && trim(there) != trim(text_of(fields[3])) &&
      there != replace_all(text_of(fields[3]), "\\n", "\n"))
    throw InputError("the span {} does not match the text, which has {:?} at those code points",
                     shown(), utf8_prefix(there, 80));
  return {text::without_spaces(text, bytes), std::string(trim(text_of(fields[2])))};
}

}  // namespace

std::vector<MarkedSpan> marked_spans(const Json& list, const std::string& text) {
  const std::vector<std::size_t> positions = character_positions(text);
  std::vector<MarkedSpan> spans;
  for (const Json& span :
       !list.empty() && list.front().contains("result") ? spans_of_annotations(list) : list)
    spans.push_back(marked_span(span, text, positions));
  std::erase_if(spans, [](const MarkedSpan& span) { return span.bytes.begin == span.bytes.end; });
  std::ranges::sort(spans, {}, [](const MarkedSpan& span) { return span.bytes.begin; });
  const auto repeats = std::ranges::unique(spans, [](const MarkedSpan& a, const MarkedSpan& b) {
    return a.bytes == b.bytes && a.type == b.type;
  });
  spans.erase(repeats.begin(), repeats.end());
  const auto clash = std::ranges::adjacent_find(
      spans, [](const MarkedSpan& a, const MarkedSpan& b) { return b.bytes.begin < a.bytes.end; });
  if (clash != spans.end())
    throw InputError("the spans at {} and {} overlap, and a word can have only one tag",
                     positions[clash->bytes.begin], positions[std::next(clash)->bytes.begin]);
  return spans;
}

}  // namespace nlptrain::data
