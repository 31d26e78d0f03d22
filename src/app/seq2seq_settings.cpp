#include "seq2seq_settings.h"

#include "nlptrain/core/error.h"

namespace nlptrain::app {
namespace {

using enum OnResume;

constexpr std::int64_t kMaxBeam = 1000;

Options aligned_split_options(const std::string& key, data::SplitSource& split) {
  const Binding source = words(split.source);
  const Binding whole_split{.set =
                                [&split, source](const Json& value) {
                                  split.target.clear();
                                  source.set(value);
                                },
                            .get =
                                [&split, source] {
                                  return split.target.empty() ? source.get()
                                                              : Json{{"source", split.source},
                                                                     {"target", split.target}};
                                }};
  return {
      {key, whole_split, kFree, "a file, folder or glob, or its address"},
      {key + ".source", {.set = source.set}, kFree, "or sources, one a line"},
      {key + ".target", {.set = words(split.target).set}, kFree, "and their targets, one a line"},
  };
}

Options pair_data_options(tasks::seq2seq::DataConfig& d) {
  return {
      {"data.prefix", words(d.prefix), kFixed, "text that T5 reads before each source"},
      {"data.max_length", whole(d.max_length, 3, kMaxTokens), kFixed, "tokens of an input"},
      {"data.max_target_length", whole(d.max_target_length, 3, kMaxTokens), kFixed,
       "tokens of a target"},
      {"data.limit", whole(d.limit, 0), kFixed, "examples to take from each split; 0 for all"},
  };
}

Options search_options(decode::SearchConfig& g) {
  return {
      {"generate.beam_size", whole(g.beam_size, 1, kMaxBeam), kFree, "1 for greedy search"},
      {"generate.min_length", whole(g.min_length, 0, kMaxTokens), kFree, "in tokens"},
      {"generate.max_length", whole(g.max_length, 1, kMaxTokens), kFree, "in tokens"},
      {"generate.length_penalty", number(g.length_penalty, {.lowest = -10, .below = 10}), kFree,
       "higher favours longer outputs"},
      {"generate.no_repeat_ngram", whole(g.no_repeat_ngram, 0), kFree,
       "no run of this many words, or T5 tokens, twice; 0 for any"},
  };
}

}  // namespace

Options seq2seq_options(tasks::seq2seq::Config& config, tasks::SyntheticPlan& synthetic) {
  const Options others{{"train.label_smoothing", number(config.label_smoothing, kFraction), kFixed,
                        "of the training loss"},
                       {"bench.min_target_length", whole(synthetic.min_target_length, 3), kFree,
                        "likewise, to data.max_target_length"}};
  return concatenate({aligned_split_options("data.train", config.data.train),
                      aligned_split_options("data.valid", config.data.valid),
                      aligned_split_options("data.test", config.data.test),
                      pair_data_options(config.data), search_options(config.search),
                      bench_length_options(synthetic), others});
}

void settle_seq2seq(tasks::seq2seq::Config& config, Precedence& precedence) {
  settle_output_lengths(config.search.min_length, config.search.max_length, precedence);
  const tasks::seq2seq::DataConfig& data = config.data;
  for (const auto& [name, split] :
       {std::pair("train", data.train), {"valid", data.valid}, {"test", data.test}}) {
    if (!split.given() && !split.target.empty())
      throw InputError("data.{0}.source: missing, though data.{0}.target is given", name);
  }
}

void require_seq2seq_data(const tasks::seq2seq::DataConfig& data, tasks::Purpose purpose) {
  require_splits(purpose, data.train.given(), data.valid.given() || data.test.given());
}

bool goes_with_seq2seq_model(const std::string& key) {
  return key == "data.prefix" || key == "data.max_length" || key == "data.max_target_length" ||
         key.ends_with("_column") || key.starts_with("generate.");
}

}  // namespace nlptrain::app
