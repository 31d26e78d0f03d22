#include "examples.h"

#include <algorithm>
#include <numeric>

#include "../bad_rows.h"
#include "../synthetic.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/unknown_tokens.h"
#include "nlptrain/text/words.h"

namespace nlptrain::tasks::tagging {
namespace {

// Raise this when reading or encoding changes, so that caches are rebuilt.
constexpr int kRecipeVersion = 1;

data::TaggedLayout layout_of(const Context& context, const Config& config) {
  return {config.text_column, config.label_column, config.classes, context.dialect,
          context.kept_columns()};
}

data::SplitFiles files_of(const token_level::SplitSpec& split) {
  return blaming(split.key, [&] { return data::list_tagged_files(split.pattern); });
}

// A span takes in the whole of any word that it cuts, unless an earlier span has that word.
metrics::Tags tags_of_spans(const Json& spans, const std::vector<text::Word>& words,
                            metrics::TagScheme scheme, data::Counts& counts) {
  std::vector<metrics::Entity> entities;
  std::size_t word = 0;
  for (const Json& span : spans) {
    const text::Span bytes{span[0], span[1]};
    while (word < words.size() && words[word].span.end <= bytes.begin) ++word;
    const std::size_t first = word;
    while (word < words.size() && words[word].span.begin < bytes.end) ++word;
    if (word > first) entities.push_back({first, word, span[2]});
    if (word == first || text::Span{words[first].span.begin, words[word - 1].span.end} != bytes)
      ++counts["spans_that_cut_words"];
  }
  return metrics::tags_of(entities, words.size(), scheme);
}

// `record` is [the words or the raw text, the tags or the spans or null, its row, the kept cells].
std::optional<data::CachedExample> encode(const Json& record, const Encoding& encoding,
                                          data::Counts& counts) {
  counts["skipped"] = record.is_null() ? 1 : 0;
  if (record.is_null()) return std::nullopt;
  const bool is_raw = record[0].is_string();
  const auto given =
      is_raw ? std::vector<std::string>() : record[0].get<std::vector<std::string>>();
  std::string whole = is_raw ? record[0].get<std::string>() : join(given, " ");
  text::WordTokens tokens = is_raw ? text::find_words(encoding.tokenizer, whole)
                                   : text::encode_words(encoding.tokenizer, given);
  data::UnknownTokens(encoding.tokenizer, data::UnknownTokens::Side::kInput)
      .tally(whole, tokens.ids, counts);
  counts["words"] = std::ssize(tokens.words);

  const metrics::TagScheme scheme = encoding.data_tags.scheme();
  metrics::Tags tags;
  if (!record[1].is_null())
    tags = is_raw ? tags_of_spans(record[1], tokens.words, scheme, counts)
                  : record[1].get<metrics::Tags>();
  for (std::string& tag : tags) tag = encoding.model_tags.respelt(encoding.data_tags.respelt(tag));
  const metrics::Tags wanted = metrics::converted(tags, scheme, encoding.model_tags.scheme());

  data::CachedExample example;
  example.tokens.resize(kOffsets + 1);
  for (std::size_t at = 0; at < tokens.words.size(); ++at) {
    const auto& [span, first] = tokens.words[at];
    example.tokens[kFirstTokens].push_back(static_cast<text::TokenId>(first));
    for (const std::size_t offset : {span.begin, span.end})
      example.tokens[kOffsets].push_back(static_cast<text::TokenId>(offset));
    if (wanted.empty()) continue;
    if (const auto target = encoding.model_tags.find(wanted[at])) {
      example.tokens[kLabelledTokens].push_back(static_cast<text::TokenId>(first));
      example.tokens[kTargets].push_back(static_cast<text::TokenId>(*target));
    } else {
      ++counts["words_whose_tag_the_model_lacks"];
    }
  }
  example.tokens[kTokens] = std::move(tokens.ids);
  example.texts = {std::move(whole),
                   to_line({{"index", record[2]},
                            {"kept", record[3]},
                            {"is_raw", is_raw},
                            {"tags", record[1].is_null() ? Json() : Json(tags)}})};
  return example;
}

// Some tools write nothing at all for a text without spans.
bool pass_on(const data::TaggedText& text, bool split_has_labels, RowSink& sink) {
  if (split_has_labels && !text.has_labels && !text.raw)
    return sink.skip(InputError("{}: its words have no tags", text.place));
  Json labels = text.tags;
  for (const auto& [bytes, type] : text.spans)
    labels.push_back(Json::array({bytes.begin, bytes.end, type}));
  return sink.take(Json::array({text.raw ? Json(*text.raw) : Json(text.words),
                                split_has_labels ? labels : Json(), sink.row(), text.kept}));
}

}  // namespace

TagSet survey_tags(const Context& context, const token_level::SplitSpec& split,
                   const Config& config) {
  if (split.is_new_text()) return {};
  const Json found = comm::json_from_root(context.ranks, [&] {
    TagSurvey survey;
    bool has_texts = false;
    const auto take = [&](const data::TaggedText& text) {
      survey.add(text);
      has_texts = true;

      return true;
    };
    // Bad rows are left for tokenising to count, if they may be skipped.
    data::TaggedConsumer consumer{take};
    if (config.data.skip_bad_rows) consumer.bad_row = [](const InputError& /*error*/) {};
    data::read_tagged_texts(files_of(split), layout_of(context, config), consumer);
    if (!has_texts) throw InputError("{}: {} has no examples", split.key, split.pattern);
    return Json::array({Json(survey.names()), survey.scheme()});
  });
  if (found[0].empty() && split.needs_labels())
    throw InputError("{}: {} has no tags or spans; data.label names their column", split.key,
                     split.pattern);
  return {found[0], found[1]};
}

data::PreparedSplit prepare_examples(const Context& context, const token_level::SplitSpec& split,
                                     const Config& config, const Encoding& encoding) {
  data::SplitFiles files;
  const auto read = [&](const std::function<bool(const Json&)>& consume) {
    RowSink sink(config.data.skip_bad_rows, consume);
    return data::read_tagged_texts(files, layout_of(context, config),
                                   {[&](const data::TaggedText& text) {
                                      return pass_on(text, !encoding.data_tags.names().empty(),
                                                     sink);
                                    },
                                    std::bind_front(&RowSink::skip, &sink)});
  };
  data::PreparedSplit prepared = token_level::prepare(
      context, split, config.data, encoding.tokenizer,
      {.list_files = [&] { return (files = files_of(split)).all(); },
       .read = read,
       .encode = [&](const Json& record,
                     data::Counts& counts) { return encode(record, encoding, counts); },
       .recipe = to_line({"tagging", kRecipeVersion, config.text_column, config.label_column,
                          config.classes, encoding.model_tags.config()})});
  data::Counts counts = prepared.examples.counts();
  if (const std::int64_t count = counts["spans_that_cut_words"]; count > 0)
    log::warn("{}: {} span(s) begin or end inside a word, and are moved to whole words", split.name,
              count);
  if (const std::int64_t count = counts["words_whose_tag_the_model_lacks"]; count > 0)
    log::warn("{}: {} word(s) have a tag that the model lacks; they are scored, but have no loss",
              split.name, count);
  return prepared;
}

data::PreparedSplit make_up_examples(const Context& context, std::int64_t max_length,
                                     const text::Tokenizer& tokenizer, std::int64_t tags) {
  const Lengths lengths(max_length, context.synthetic->min_length, "bench.min_length");
  const RandomText text(tokenizer);
  const text::Framing& framing = tokenizer.framing();
  return prepare_synthetic(context, context.synthetic->examples, [&](RandomKey key) {
    text::TokenIds ids = text.draw(key, lengths, {});
    ids.resize(ids.size() - framing.before.size() - framing.after.size());
    text::TokenIds words(ids.size());
    std::iota(words.begin(), words.end(), 0);
    text::TokenIds targets;
    for (const text::TokenId word : words)
      targets.push_back(static_cast<text::TokenId>(key.with("tag").with(word).below(tags)));
    return data::CachedExample{.tokens = {ids, words, words, targets}};
  });
}

}  // namespace nlptrain::tasks::tagging
