#include <algorithm>

#include "fields.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/metrics/tags.h"
#include "nlptrain/records/text_reader.h"
#include "sections.h"

namespace nlptrain::report {
namespace {

using Entities = std::vector<metrics::Entity>;

std::vector<std::string> texts_in(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& item : list) texts.emplace_back(utf8_prefix(plain(item), 200));
  return texts;
}

// Words [begin, end), with the entities marked: in orange those that the other side lacks.
Markup marked_words(const std::vector<std::string>& words, std::size_t begin, std::size_t end,
                    const Entities& own, const Entities& other) {
  Markup text = begin > 0 ? "… " : "";
  for (std::size_t word = begin; word < end;) {
    const auto entity = std::ranges::upper_bound(own, word, {}, &metrics::Entity::end);
    if (entity == own.end() || entity->begin > word) {
      text += words[word++] + " ";
      continue;
    }
    Markup inner;
    while (word < std::min(end, entity->end)) inner += words[word++] + " ";
    const char* shade = std::ranges::binary_search(other, *entity)
                            ? "background:rgba(0,114,178,.15)"
                            : "background:rgba(213,94,0,.35)";
    text += Markup::element("span", {{"style", shade}}, inner + tag("sub", entity->type)) + " ";
  }
  return text + (end < words.size() ? "…" : "");
}

}  // namespace

Markup describe_mistaken_spans(const std::filesystem::path& file) {
  constexpr std::size_t kMostSentences = 20;
  constexpr std::size_t kWordsAround = 30;
  std::vector<Cells> rows;
  records::TextReader reader(file);
  for (std::string text; rows.size() < kMostSentences && reader.read_line(text);) {
    const Json line = parse_json(text, reader.name(), reader.line());
    if (!field(line, {"tokens"}).is_array()) break;
    const std::vector<std::string> words = texts_in(line["tokens"]);
    if (field(line, {"reference"}).size() != words.size() ||
        field(line, {"prediction"}).size() != words.size())
      continue;
    const Entities wanted = metrics::entities_of(texts_in(field(line, {"reference"})));
    const Entities found = metrics::entities_of(texts_in(field(line, {"prediction"})));
    Entities mistakes;
    std::ranges::set_symmetric_difference(wanted, found, std::back_inserter(mistakes));
    if (mistakes.empty()) continue;
    const std::size_t begin =
        mistakes.front().begin - std::min(mistakes.front().begin, kWordsAround);
    const std::size_t end = std::min(words.size(), mistakes.front().begin + kWordsAround);
    rows.push_back({plain(field(line, {"index"})), marked_words(words, begin, end, found, wanted),
                    marked_words(words, begin, end, wanted, found)});
  }
  return table({"Index", "Prediction", "Reference"}, rows);
}

}  // namespace nlptrain::report
