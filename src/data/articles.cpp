#include "nlptrain/data/articles.h"

#include <algorithm>

#include "columns.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/io/record_reader.h"
#include "nlptrain/io/text_reader.h"

namespace nlptrain::data {
namespace {

using Consumer = std::function<bool(Article)>;

// The body, then each highlight after a line that says "@highlight".
Article read_story(const fs::path& path) {
  io::TextReader reader(path);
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

void read_lines(const fs::path& path, const Consumer& consume) {
  io::TextReader reader(path);
  for (std::string line; reader.read_line(line);) {
    if (!consume({line, "", reader.place()})) return;
  }
}

// Not counting blank lines at the end, which editors add.
std::int64_t lines_with_text(const fs::path& path) {
  io::TextReader reader(path);
  std::int64_t count = 0;
  for (std::string line; reader.read_line(line);) {
    if (!trim(line).empty()) count = reader.line();
  }
  return count;
}

void read_aligned_lines(const fs::path& source, const fs::path& target, const Consumer& consume) {
  const std::int64_t source_lines = lines_with_text(source);
  const std::int64_t target_lines = lines_with_text(target);
  const auto has_line = [](const fs::path& path, std::int64_t number) {
    io::TextReader reader(path);
    for (std::string line; reader.line() < number && reader.read_line(line);) {
    }
    return reader.line() == number;
  };
  const std::int64_t count = std::max(source_lines, target_lines);
  if (source_lines != target_lines && !has_line(source_lines < count ? source : target, count)) {
    throw InputError("{} has {} lines but {} has {}; they must align", source.string(),
                     source_lines, target.string(), target_lines);
  }
  io::TextReader sources(source);
  io::TextReader targets(target);
  std::string body;
  std::string summary;
  while (sources.line() < count && sources.read_line(body) && targets.read_line(summary)) {
    if (!consume({body, summary, targets.place()})) return;
  }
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

Article article_from(const Json& record, const ArticleColumns& columns, const std::string& place) {
  using Names = std::vector<std::string>;
  const Names article_names = columns.article.empty()
                                  ? Names{"article", "src", "source", "document", "text"}
                                  : Names{columns.article};
  const Names summary_names = columns.summary.empty()
                                  ? Names{"highlights", "tgt", "target", "summary", "abstract"}
                                  : Names{columns.summary};
  const auto missing = [&](const std::string& name, const char* key) {
    return InputError("{}: {}", place, describe_missing_column(record, name, key));
  };
  const std::string article = find_column(record, article_names);
  const std::string summary = find_column(record, summary_names);
  if (article.empty()) throw missing(article_names.front(), "data.article_column");
  if (summary.empty() && !columns.summary.empty())
    throw missing(columns.summary, "data.summary_column");
  return {text_or_sentences(record[article], article, place),
          summary.empty() ? Json("") : text_or_sentences(record[summary], summary, place), place};
}

}  // namespace

SplitFiles list_article_files(const SplitSource& split) {
  if (split.target.empty())
    return {.sources = io::expand_path(split.source, {".story", ".jsonl", ".ndjson", ".json",
                                                      ".csv", ".tsv", ".parquet"})};
  SplitFiles files{io::expand_path(split.source, {".txt", ".source", ".src"}),
                   io::expand_path(split.target, {".txt", ".target", ".tgt"})};
  if (files.sources.size() != files.targets.size()) {
    throw InputError("{} is {} file(s) but {} is {}; they must align", split.source,
                     files.sources.size(), split.target, files.targets.size());
  }
  return files;
}

void read_articles(const SplitFiles& files, const ArticleColumns& columns,
                   const Consumer& consume) {
  bool wanted = true;
  const Consumer pass_on = [&](Article article) { return wanted = consume(std::move(article)); };
  const auto pass_on_record = [&](const Json& record, const std::string& place) {
    return pass_on(article_from(record, columns, place));
  };
  for (std::size_t i = 0; i < files.sources.size() && wanted; ++i) {
    const fs::path& path = files.sources[i];
    const std::string extension = io::format_of(path);
    if (!files.targets.empty()) {
      read_aligned_lines(path, files.targets[i], pass_on);
    } else if (extension == ".story") {
      pass_on(read_story(path));
    } else if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") {
      io::read_json_records(path, pass_on_record);
    } else if (extension == ".csv" || extension == ".tsv") {
      io::read_table_records(path, pass_on_record);
    } else if (extension == ".parquet") {
      io::read_parquet_records(path, pass_on_record);
    } else {
      read_lines(path, pass_on);
    }
  }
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
