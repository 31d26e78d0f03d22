#include "examples.h"

#include "../synthetic.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/unknown_tokens.h"
#include "teacher.h"

namespace nlptrain::tasks::seq2seq {
namespace {

using enum data::UnknownTokens::Side;

// Raise this when reading, sentence splitting or encoding changes, so that caches are rebuilt.
constexpr int kRecipeVersion = 5;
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

// The side as it was read, if that is a text whose sentences are not marked.
void restore_spacing(const Json& side, bool has_layout, text::Sentences& sentences) {
  if (!side.is_string() || sentences.empty()) return;
  const auto& whole = side.get_ref<const std::string&>();
  if (text::marked_sentences(whole)) return;
  sentences = {has_layout ? replace_all(trim(whole), "\n", " ") : whole};
}

// `record` is [source, target, place, whether the source was cut, whether the target was,
// kept cells, whether the source has a layout].
std::optional<data::CachedExample> encode(const Json& record, const Reading& reading,
                                          const DataConfig& config, const Codec& codec,
                                          data::Counts& counts) {
  const data::TextPair pair{record[0], record[1], record[2]};
  Example example = reading.example_of(pair);
  if (codec.is_verbatim()) {
    restore_spacing(pair.source, record[6], example.source);
    restore_spacing(pair.target, /*has_layout=*/false, example.target);
  }
  Encoded source = codec.encode_source(example.source, config.max_length);
  Encoded target = codec.encode_target(example.target, config.max_target_length);
  const bool has_source = !codec.is_empty(std::ssize(source.ids));
  const bool has_target = !target.ids.empty();
  if (!(has_source && has_target) && !reading.keeps_incomplete(pair, has_target)) {
    counts["skipped"] = 1;
    return std::nullopt;
  }
  counts["skipped"] = 0;
  counts["truncated_sources"] = source.truncated || record[3].get<bool>() ? 1 : 0;
  counts["truncated_targets"] = target.truncated || record[4].get<bool>() ? 1 : 0;
  counts["empty_sources"] = has_source ? 0 : 1;
  counts["without_target"] = has_target ? 0 : 1;
  for (std::string& text : example.texts) text.resize(utf8_prefix(text, kMaxScoredBytes).size());
  if (reading.format.kept) example.texts.push_back(record[5]);
  data::UnknownTokens(codec.tokenizer(), kInput)
      .tally(join(example.source, " "), source.ids, counts);
  data::UnknownTokens(codec.tokenizer().for_targets(), kTarget)
      .tally(join(example.target, " "), target.ids, counts);
  return data::CachedExample{{std::move(source.ids), std::move(target.ids)},
                             std::move(example.texts)};
}

void log_counts(const std::string& name, const data::TokenCache& examples, const Reading& reading,
                const DataConfig& config) {
  data::Counts counts = examples.counts();
  log::info("{}: {} examples; {} {}s truncated to {} tokens, {} {} to {}; {} and {} unknown tokens",
            name, examples.size(), counts["truncated_sources"], reading.source_noun,
            config.max_length, counts["truncated_targets"], reading.target_nouns,
            config.max_target_length, counts["unknown_tokens"], counts["unknown_target_tokens"]);
  if (counts["skipped"] > 0)
    log::warn("{}: skipped {} example(s) with {}", name, counts["skipped"], reading.skipped_for);
  if (counts["empty_sources"] > 0) {
    log::warn("{}: {} {}(s) are empty; they keep their places, with empty predictions", name,
              counts["empty_sources"], reading.source_noun);
  }
  if (const std::int64_t lacking = counts["without_target"];
      lacking > 0 && lacking < examples.size()) {
    log::warn("{}: {} example(s) have no {}, and are predicted {}", name, lacking,
              reading.target_noun,
              reading.scores_blank_targets ? "and scored against empty text" : "but not scored");
  }
}

}  // namespace

data::SplitSource locate_split(const Context& context, const std::string& key,
                               const data::SplitSource& source) {
  return {context.locate_data(key, source.source), context.locate_data(key, source.target)};
}

data::PreparedSplit prepare_examples(const Context& context, const std::string& name,
                                     const data::SplitSource& source, const Reading& reading,
                                     const DataConfig& config, const Codec& codec,
                                     const Teacher* teacher) {
  const bool is_prediction = context.purpose == Purpose::kPredict;
  const double held_out = name == "test" ? 0 : config.valid_fraction;
  const std::string key = is_prediction ? "--input" : "data." + (held_out > 0 ? "train" : name);
  const data::SplitSource local = locate_split(context, key, source);
  std::string label = is_prediction ? "input" : name;
  if (context.is_teacher) label += " (for the teacher)";
  data::SplitFiles files;
  const data::Preparation preparation{
      .name = label,
      .list_files =
          [&] {
            files = blaming(key, [&] { return data::list_pair_files(local, reading.format); });
            return files.all();
          },
      .read =
          [&](const auto& consume) {
            const bool may_cut = !codec.tokenizer().truncation().keeps_end;
            std::optional<Teacher::Outputs> taught;
            if (teacher != nullptr) taught.emplace(*teacher);
            return data::read_pairs(
                files, reading.format, context.dialect, [&](data::TextPair pair) {
                  if (taught) taught->set_target(pair, reading);
                  const bool source_is_cut = may_cut && keep_beginning(pair.source);
                  const bool target_is_cut = may_cut && keep_beginning(pair.target);
                  return consume(
                      Json::array({std::move(pair.source), std::move(pair.target), pair.place,
                                   source_is_cut, target_is_cut, pair.kept, pair.has_layout}));
                });
          },
      .encode =
          [&](const Json& record, data::Counts& counts) {
            return encode(record, reading, config, codec, counts);
          },
      .recipe =
          to_line({kRecipeVersion, codec.fingerprint(), config.max_length, config.max_target_length,
                   source.target.empty(), codec.tokenizer().truncation().keeps_end, reading.recipe,
                   context.dialect.recipe()}),
      .limit = config.limit > 0 ? std::optional(config.limit) : std::nullopt,
      .carving = {held_out, /*is_held_out=*/name == "valid"},
      .transient = is_prediction};

  data::PreparedSplit split = data::prepare_split(context.ranks, preparation, context.cache_folder);
  if (split.examples.size() == 0 && !is_prediction)
    throw InputError("data.{}: {} has no examples", name, local.source);
  if (split.examples.size() == 0) log::warn("{} has no examples", local.source);
  if (!is_prediction &&
      data::Counts(split.examples.counts())["empty_sources"] == split.examples.size())
    throw InputError("{}: every {} in {} is empty", key, reading.source_noun, local.source);
  data::UnknownTokens(codec.tokenizer(), kInput)
      .require_few(split.examples.counts(), key, context.max_unknown);
  if (!is_prediction && !context.is_teacher)
    data::UnknownTokens(codec.tokenizer().for_targets(), kTarget)
        .require_few(split.examples.counts(), key, context.max_unknown);
  log_counts(label, split.examples, reading, config);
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

}  // namespace nlptrain::tasks::seq2seq
