#include "examples.h"

#include "../synthetic.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::tasks::summarization {
namespace {

// Raise this when reading, sentence splitting or encoding changes, so that caches are rebuilt.
constexpr int kRecipeVersion = 2;
constexpr std::size_t kLeadSentences = 3;
// ROUGE-L is quadratic, so one freak line must not reach it whole.
constexpr std::size_t kMaxScoredBytes = 100'000;
// Far more than any model reads. Cut into short sentences, a text takes many times its own size.
constexpr std::size_t kMaxReadBytes = 2'000'000;

// Cuts a text or a list of sentences to its first `kMaxReadBytes`, and says whether it lost any.
bool keep_beginning(Json& text) {
  std::size_t room = kMaxReadBytes;
  const auto cut = [&](Json& part) {
    auto& whole = part.get_ref<std::string&>();
    const bool is_too_long = whole.size() > room;
    if (is_too_long) whole = std::string(utf8_prefix(whole, room));
    room -= whole.size();
    return is_too_long;
  };
  if (text.is_string()) return cut(text);
  for (auto sentence = text.begin(); sentence != text.end(); ++sentence) {
    if (!cut(*sentence)) continue;
    text.erase(sentence + 1, text.end());
    return true;
  }
  return false;
}

std::string scored_text(const text::Sentences& sentences) {
  return std::string(utf8_prefix(join(sentences, "\n"), kMaxScoredBytes));
}

// `record` is [body, summary, place, whether the body was cut, whether the summary was].
std::optional<data::CachedExample> encode(const Json& record, bool needs_summary,
                                          const DataConfig& config, const Codec& codec,
                                          data::Counts& counts) {
  text::Sentences body = data::body_sentences(record[0]);
  const text::Sentences summary = data::summary_sentences(record[1]);
  Encoded source = codec.encode_source(body, config.max_length);
  Encoded target = codec.encode_target(summary, config.max_target_length);
  if (needs_summary && target.ids.empty()) {
    if (!config.skip_bad_rows) {
      throw InputError(
          "{}: this example has no summary; data.skip_bad_rows would leave out such examples",
          record[2].get<std::string>());
    }
    counts["skipped"] = 1;
    return std::nullopt;
  }
  counts["truncated_sources"] = source.truncated || record[3].get<bool>() ? 1 : 0;
  counts["truncated_targets"] = target.truncated || record[4].get<bool>() ? 1 : 0;
  counts["empty_sources"] = source.ids.size() == 2 ? 1 : 0;
  counts["without_summary"] = target.ids.empty() ? 1 : 0;
  body.resize(std::min(body.size(), kLeadSentences));
  return data::CachedExample{{std::move(source.ids), std::move(target.ids)},
                             {scored_text(summary), scored_text(body)}};
}

void log_counts(const std::string& name, const data::TokenCache& examples,
                const DataConfig& config) {
  data::Counts counts = examples.counts();
  log::info("{}: {} examples; {} articles truncated to {} tokens, {} summaries to {}", name,
            examples.size(), counts["truncated_sources"], config.max_length,
            counts["truncated_targets"], config.max_target_length);
  if (counts["skipped"] > 0)
    log::warn("{}: skipped {} example(s) with no summary", name, counts["skipped"]);
  if (counts["empty_sources"] > 0)
    log::warn("{}: {} article(s) are empty; they keep their places, with empty predictions", name,
              counts["empty_sources"]);
  if (counts["without_summary"] > 0 && counts["without_summary"] < examples.size()) {
    log::warn("{}: {} example(s) have no summary, and are predicted but not scored", name,
              counts["without_summary"]);
  }
}

}  // namespace

data::PreparedSplit prepare_examples(const Context& context, const std::string& name,
                                     const data::SplitSource& source, const DataConfig& config,
                                     const Codec& codec) {
  const bool needs_summary = name != "test";
  const bool is_prediction = context.purpose == Purpose::kPredict;
  const std::string key = is_prediction ? "--input" : "data." + name;
  const data::SplitSource local{context.locate_data(key, source.source),
                                context.locate_data(key, source.target)};
  data::SplitFiles files;
  const data::Preparation preparation{
      .list_files =
          [&] {
            files = blaming(key, [&] { return data::list_article_files(local); });
            std::vector<fs::path> all = files.sources;
            all.insert(all.end(), files.targets.begin(), files.targets.end());
            return all;
          },
      .read =
          [&](const auto& consume) {
            data::read_articles(files, config.columns, [&](data::Article article) {
              const bool body_is_cut = keep_beginning(article.body);
              const bool summary_is_cut = keep_beginning(article.summary);
              return consume(Json::array({std::move(article.body), std::move(article.summary),
                                          article.place, body_is_cut, summary_is_cut}));
            });
          },
      .encode =
          [&](const Json& record, data::Counts& counts) {
            return encode(record, needs_summary, config, codec, counts);
          },
      .recipe =
          to_line({"bertsumabs", kRecipeVersion, codec.tokenizer().fingerprint(), config.max_length,
                   config.max_target_length, config.columns.article, config.columns.summary,
                   source.target.empty(), needs_summary, config.skip_bad_rows}),
      .limit = config.limit > 0 ? std::optional(config.limit) : std::nullopt,
      .transient = is_prediction};

  data::PreparedSplit split = data::prepare_split(context.ranks, preparation, context.cache_folder);
  if (split.examples.size() == 0 && !is_prediction)
    throw InputError("data.{}: {} has no examples", name, local.source);
  if (split.examples.size() == 0) log::warn("{} has no examples", local.source);
  log_counts(is_prediction ? "input" : name, split.examples, config);
  return split;
}

data::PreparedSplit make_up_examples(const Context& context, const DataConfig& config,
                                     const Codec& codec) {
  const SyntheticPlan& plan = *context.synthetic;
  const Lengths source(config.max_length, plan.min_length, "bench.min_length");
  const Lengths target(config.max_target_length, plan.min_target_length, "bench.min_target_length");
  const text::Framing markers{.before = {codec.rules().start}, .after = {codec.rules().end}};
  const RandomText text(codec.tokenizer());
  return prepare_synthetic(context, plan.examples, [&](RandomKey key) {
    return data::CachedExample{.tokens = {text.draw(key, source, codec.tokenizer().framing()),
                                          text.draw(key.with("target"), target, markers)}};
  });
}

}  // namespace nlptrain::tasks::summarization
