#include "nlptrain/data/articles.h"

#include <algorithm>

#include "columns.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/text_reader.h"

namespace nlptrain::data {
namespace {

// The body, then each highlight after a line that says "@highlight".
TextPair read_story(io::TextReader& reader) {
  std::string body;
  std::vector<std::string> highlights;
  for (std::string line; reader.read_line(line);) {
    const std::string_view text = trim(line);
    if (text == "@highlight") {
      highlights.emplace_back();
    } else if (!text.empty()) {
      std::string& part = highlights.empty() ? body : highlights.back();
      part.append(text).push_back(highlights.empty() ? '\n' : ' ');
    }
  }
  return {body, highlights,
          fmt::format("{}:{}", reader.name(), std::max<std::int64_t>(reader.line(), 1))};
}

// Text stays as it is. A list has sentences, each of them text or, in PreSumm's files, words.
Json text_or_sentences(const Json& value, const std::string& column, const std::string& place) {
  if (value.is_null()) return "";
  if (value.is_string()) return value;
  try {
    std::vector<std::string> sentences;
    for (const Json& sentence : value.get_ref<const Json::array_t&>()) {
      sentences.push_back(sentence.is_array() ? join(sentence.get<std::vector<std::string>>(), " ")
                                              : sentence.get<std::string>());
    }
    return sentences;
  } catch (const Json::exception&) {
    throw InputError("{}: \"{}\" must be text or a list of sentences, got {}", place, column,
                     utf8_prefix(to_line(value), 60));
  }
}

using Names = std::vector<std::string>;

TextPair article_from(const Json& record, const Names& article_names, const Names& summary_names,
                      bool needs_summary, const std::string& place) {
  const auto missing = [&](const std::string& name, const char* key) {
    return InputError("{}: {}", place, describe_missing_column(record, name, key));
  };
  const std::string article = find_column(record, article_names);
  const std::string summary = find_column(record, summary_names);
  if (article.empty()) throw missing(article_names.front(), "data.article_column");
  if (summary.empty() && needs_summary) throw missing(summary_names.front(), "data.summary_column");
  return {text_or_sentences(record[article], article, place),
          summary.empty() ? Json("") : text_or_sentences(record[summary], summary, place), place};
}

}  // namespace

PairFormat article_format(const ArticleColumns& columns, bool insists) {
  const Names articles = columns.article.empty()
                             ? Names{"article", "src", "source", "document", "text"}
                             : Names{columns.article};
  const Names summaries = columns.summary.empty()
                              ? Names{"highlights", "tgt", "target", "summary", "abstract"}
                              : Names{columns.summary};
  PairFormat format{.from_story = read_story, .columns = articles};
  std::ranges::copy(summaries, std::back_inserter(format.columns));
  format.from_record = [articles, summaries, is_needed = insists && !columns.summary.empty()](
                           const Json& record, const std::string& place) {
    return article_from(record, articles, summaries, is_needed, place);
  };
  return format;
}

text::Sentences body_sentences(const Json& body) {
  if (body.is_array()) {
    text::Sentences sentences;
    for (const Json& sentence : body) {
      const std::string_view text = trim(sentence.get_ref<const std::string&>());
      if (!text.empty()) sentences.push_back(replace_all(text, "\n", " "));
    }
    return sentences;
  }
  const auto& raw = body.get_ref<const std::string&>();
  auto marked = text::marked_sentences(raw);
  return marked ? std::move(*marked) : text::split_sentences(raw);
}

text::Sentences summary_sentences(const Json& summary) {
  if (summary.is_string()) {
    const auto& raw = summary.get_ref<const std::string&>();
    if (auto lines = text::nonblank_lines(raw); lines.size() > 1 && !text::marked_sentences(raw))
      return lines;
  }
  return body_sentences(summary);
}

}  // namespace nlptrain::data
