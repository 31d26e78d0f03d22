#include "nlptrain/data/articles.h"

#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/records/text_reader.h"

namespace nlptrain::data {
namespace {

// The body, then each highlight after a line that says "@highlight".
TextPair read_story(records::TextReader& reader) {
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
  return {.source = body,
          .target = highlights,
          .place = fmt::format("{}:{}", reader.name(), std::max<std::int64_t>(reader.line(), 1)),
          .has_layout = true};
}

// Text stays as it is. A list has sentences, each of them text or, in PreSumm's files, words.
Json text_or_sentences(const Json& value) {
  if (value.is_string()) return value;
  try {
    std::vector<std::string> sentences;
    for (const Json& sentence : value.get_ref<const Json::array_t&>()) {
      sentences.push_back(sentence.is_array() ? join(sentence.get<std::vector<std::string>>(), " ")
                                              : sentence.get<std::string>());
    }
    return sentences;
  } catch (const Json::exception&) {
    throw InputError("must be text or a list of sentences, got {}",
                     utf8_prefix(to_line(value), 60));
  }
}

}  // namespace

PairFormat article_format(const ArticleColumns& columns, Role::Need summary) {
  Role article = Role::of("data.article_column", columns.article,
                          {"article", "src", "source", "document", "text"}, Role::Need::kInput);
  article.first_is_telling = true;
  return {.source = article,
          .target = Role::of("data.summary_column", columns.summary,
                             {"highlights", "tgt", "target", "summary", "abstract"}, summary),
          .side_of = text_or_sentences,
          .from_story = read_story};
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
