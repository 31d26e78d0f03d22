// Every config key. docs/configuration.md describes them for users.

#include "nlptrain/app/settings.h"

namespace nlptrain::app {
namespace {

using enum OnResume;

constexpr Interval kFraction{.lowest = 0, .below = 1};
constexpr std::int64_t kMaxTokens = 1'000'000;
constexpr std::int64_t kMaxBeam = 1000;

Options general_options(Settings& s) {
  constexpr std::int64_t kLargestExactSeed = std::int64_t{1} << 53U;
  return {
      {"task", one_of(s.task, {"summarization"}), kFixed, "what to train: summarization"},
      {"output_dir", words(s.output_dir), kFree, "the run's folder"},
      {"seed", whole(s.run.seed, 0, kLargestExactSeed), kFixed, "decides every random draw"},
      {"device", one_of(s.device, {"auto", "cpu", "cuda"}), kFree, "auto, cpu or cuda"},
      {"precision", one_of(s.precision, {"auto", "fp32", "bf16", "fp16"}), kFree,
       "auto, fp32, bf16 or fp16"},
      {"threads", whole(s.threads, 0), kFree, "per rank; by default its share of the cores"},
      {"cache_dir", words(s.cache_dir), kFree, "where tokenised text is kept"},
  };
}

// Paths may change on resuming: it is their content that is compared.
Options model_options(tasks::summarization::ModelConfig& m) {
  return {
      {"model.pretrained", words(m.pretrained), kFree, "a model folder or hub name"},
      {"model.layers", whole(m.layers, 1), kFixed, "from scratch: encoder layers"},
      {"model.width", whole(m.width, 1), kFixed, "from scratch: hidden size"},
      {"model.heads", whole(m.heads, 1), kFixed, "from scratch: encoder attention heads"},
      {"model.ff", whole(m.feed_forward, 1), kFixed, "from scratch: encoder feed-forward size"},
      {"model.dropout", number(m.dropout, kFraction), kFixed, "overrides every dropout rate"},
      {"model.freeze_encoder", truth(m.freeze_encoder), kFixed, "train the decoder alone"},
      {"model.decoder.layers", whole(m.decoder_layers, 1), kFixed, "decoder layers"},
      {"model.decoder.heads", whole(m.decoder_heads, 1), kFixed, "decoder attention heads"},
      {"model.decoder.ff", whole(m.decoder_feed_forward, 1), kFixed, "decoder feed-forward size"},
      {"model.decoder.dropout", number(m.decoder_dropout, kFraction), kFixed,
       "decoder dropout rate"},
      {"data.tokenizer", words(m.tokenizer), kFree, "from scratch: a WordPiece vocabulary"},
  };
}

Options split_options(const std::string& key, data::SplitSource& split) {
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
      {key, whole_split, kFree, "a file, folder or glob"},
      {key + ".source", {.set = source.set}, kFree, "or articles, one a line"},
      {key + ".target", {.set = words(split.target).set}, kFree, "and their summaries, one a line"},
  };
}

Options data_options(tasks::summarization::DataConfig& d) {
  return {
      {"data.article_column", words(d.columns.article), kFixed, "in JSON and tables"},
      {"data.summary_column", words(d.columns.summary), kFixed, "in JSON and tables"},
      {"data.max_length", whole(d.max_length, 3, kMaxTokens), kFixed, "tokens of an article"},
      {"data.max_target_length", whole(d.max_target_length, 3, kMaxTokens), kFixed,
       "tokens of a summary"},
      {"data.limit", whole(d.limit, 0), kFixed, "examples to take from each split; 0 for all"},
      {"data.skip_bad_rows", truth(d.skip_bad_rows), kFixed, "leave out examples with no summary"},
  };
}

Options train_options(Settings& s) {
  train::TrainConfig& t = s.run.train;
  return {
      {"train.batch_size", whole(t.batch_size, 1), kFixed, "examples per update, over all ranks"},
      {"train.epochs", whole(t.epochs, 1), kFree, "passes over the data"},
      {"train.max_steps", whole(t.max_steps, 1), kFree, "updates; takes the place of epochs"},
      {"train.schedule", named(s.schedule, {"linear", "cosine", "noam", "constant"}), kFixed,
       "linear, cosine, noam or constant"},
      {"train.lr", number(s.encoder_rate.rate), kFixed, "the encoder's learning rate"},
      {"train.warmup_steps", whole(s.encoder_rate.warmup_steps, 0), kFixed,
       "the encoder's warm-up"},
      {"train.decoder_lr", number(s.decoder_rate.rate), kFixed, "the decoder's learning rate"},
      {"train.decoder_warmup_steps", whole(s.decoder_rate.warmup_steps, 0), kFixed,
       "the decoder's warm-up"},
      {"train.adam_beta1", number(t.adamw.beta1, kFraction), kFixed, "decay of the first moment"},
      {"train.adam_beta2", number(t.adamw.beta2, kFraction), kFixed, "decay of the second moment"},
      {"train.adam_epsilon", number(t.adamw.epsilon, {.lowest = 1e-30}), kFixed,
       "added to the denominator"},
      {"train.weight_decay", number(t.adamw.weight_decay), kFixed,
       "of matrices, not biases or norms"},
      {"train.clip_norm", number(t.adamw.clip_norm), kFixed, "largest gradient norm; 0 for any"},
      {"train.label_smoothing", number(s.summarization.label_smoothing, kFraction), kFixed,
       "of the training loss"},
      {"train.shuffle", truth(t.shuffle), kFixed, "a new order each epoch"},
      {"train.micro_batch_tokens", whole(t.micro_batch_tokens, 0), kFree,
       "per forward pass; 0 to follow from memory"},
      {"train.max_skipped_steps", whole(t.max_skipped_steps, 1), kFree,
       "non-finite steps in a row that end the run"},
      {"train.log_every", whole(t.log_every, 1), kFree, "steps between progress lines"},
      {"train.save_every", whole(t.save_every, 0), kFree,
       "steps between checkpoints; 0 for the last only"},
      {"train.keep_checkpoints", whole(t.keep_checkpoints, 0), kFree,
       "how many to keep; 0 for all"},
  };
}

Options eval_options(train::EvalConfig& e) {
  return {
      {"eval.every", whole(e.every, 0), kFree, "steps between validations; 0 for each epoch"},
      {"eval.at_start", truth(e.at_start), kFree, "validate before the first step too"},
      {"eval.metric", one_of(e.metric, {"loss", "rouge1", "rouge2", "rougeL", "rougeLsum"}), kFixed,
       "picks the best model"},
      {"eval.direction", named(e.direction, {"auto", "max", "min"}), kFixed, "auto, max or min"},
      {"eval.patience", whole(e.patience, 0), kFree,
       "validations without a gain before stopping; 0 for no limit"},
      {"eval.max_examples", whole(e.max_examples, 0), kFixed,
       "of each validation during training; 0 for all"},
      {"eval.loss_only", truth(e.loss_only), kFree, "during training, generate only the samples"},
      {"eval.samples", whole(e.samples, 0), kFree, "outputs to show in the log"},
      {"eval.train_batches", whole(e.train_batches, 0), kFree,
       "training batches to score at each validation"},
      {"eval.batch_size", whole(e.batch_size, 1), kFree, "examples that a rank evaluates at once"},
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
       "no run of this many words twice; 0 for any"},
  };
}

}  // namespace

Options options_of(Settings& settings) {
  tasks::summarization::Config& task = settings.summarization;
  Options options;
  for (const Options& section :
       {general_options(settings), model_options(task.model),
        split_options("data.train", task.data.train), split_options("data.valid", task.data.valid),
        split_options("data.test", task.data.test), data_options(task.data),
        train_options(settings), eval_options(settings.run.eval), search_options(task.search)}) {
    options.insert(options.end(), section.begin(), section.end());
  }
  return options;
}

}  // namespace nlptrain::app
