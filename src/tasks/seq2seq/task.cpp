#include "task.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/log.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/data/unknown_tokens.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/ops/tensors.h"
#include "search.h"
#include "teacher.h"

namespace nlptrain::tasks::seq2seq {
namespace {

// Training can look healthy while the decoder has learnt to ignore the source.
void warn_if_collapsed(const std::vector<Json>& predictions) {
  constexpr std::size_t kFewestToJudge = 4;
  std::map<std::string, std::size_t> counts;
  std::size_t most = 0;
  for (const Json& prediction : predictions)
    most = std::max(most, ++counts[prediction.get<std::string>()]);
  if (predictions.size() < kFewestToJudge || 2 * most <= predictions.size()) return;
  log::warn(
      "the outputs have collapsed: {} of {} are the same text. That is usual early on; "
      "later it points to too high a learning rate",
      most, predictions.size());
}

void require_known_tokens(const decode::SearchConfig& search, const decode::TokenRules& rules) {
  const auto require = [&](const char* key, std::int64_t token) {
    if (token >= std::ssize(rules.kinds))
      throw InputError("{}: {} is no token's id; the model has {}", key, token, rules.kinds.size());
  };
  require("generate.first_token", search.first_token.value_or(0));
  for (const std::int64_t token : search.banned_tokens) require("generate.banned_tokens", token);
}

// What a task's splits share.
struct Parts {
  std::shared_ptr<const models::Seq2Seq> model;
  std::unique_ptr<const Codec> codec;
  Config config;
  Rules rules;
};

class Pairs final : public train::Split, public train::Predictor, public train::Survey {
 public:
  Pairs(data::PreparedSplit prepared, const Parts& parts, bool scores_blank_targets,
        bool keeps_cells = false)
      : prepared_(std::move(prepared)), parts_(parts), keeps_cells_(keeps_cells) {
    for (std::int64_t example = 0; scores_blank_targets && example < cache_.size() && !scores_all_;
         ++example)
      scores_all_ = cache_.token_count(kTargetTokens, example) > 0;
  }

  [[nodiscard]] std::int64_t size() const override { return cache_.size(); }
  [[nodiscard]] std::int64_t tokens(std::int64_t example) const override {
    return cache_.token_count(kSourceTokens, example) + labels(example);
  }
  [[nodiscard]] std::int64_t labels(std::int64_t example) const override {
    return std::max<std::int64_t>(cache_.token_count(kTargetTokens, example) - 1, 0);
  }
  [[nodiscard]] std::int64_t flops(std::int64_t example) const override {
    return model_.flops(cache_.token_count(kSourceTokens, example), labels(example));
  }

  [[nodiscard]] Json description() const override {
    Json description = {{"examples", size()}, {"fingerprint", prepared_.fingerprint}};
    for (const auto& [name, count] : cache_.counts()) {
      if (!data::is_private_tally(name)) description[name] = count;
    }
    return description;
  }

  [[nodiscard]] train::Profile profile() const override {
    const auto lengths_in = [&](std::size_t column) {
      return data::profile_lengths(
          size(), std::bind_front(&data::TokenCache::token_count, &cache_, column));
    };
    return {
        .lengths = {{"source", lengths_in(kSourceTokens)}, {"target", lengths_in(kTargetTokens)}},
        .digested = "sources"};
  }

  void digest_inputs(const data::DigestConsumer& consume) const override {
    data::digest_examples(cache_, kSourceTokens, consume);
  }

  [[nodiscard]] train::Batch collate(const data::Indices& examples,
                                     const train::EpochKey& key) const override {
    data::Indices with_target = examples;
    std::erase_if(with_target, [&](std::int64_t example) { return labels(example) == 0; });
    const auto targets = std::make_shared<data::Packed>();
    std::vector<std::int64_t> next_tokens;
    for (const std::int64_t example : with_target) {
      const text::TokenIds ids = cache_.tokens(kTargetTokens, example);
      targets->append(std::span(ids).first(ids.size() - 1), train::key_of(key, example));
      next_tokens.insert(next_tokens.end(), ids.begin() + 1, ids.end());
    }
    return {.inputs = {sources_of(with_target, key), nn::Input::of(targets)},
            .targets = {ops::index_tensor(next_tokens)},
            .labelling = train::Labelling::kOfRows};
  }

  // Smoothing is a means of training; validation reports the plain likelihood.
  [[nodiscard]] at::Tensor loss(const train::Batch& batch,
                                const train::LossWeights& weights) const override {
    return model_.output().cross_entropy(
        model_.decode(batch.inputs[1], model_.memory_of(batch.inputs[0])),
        {.labels = batch.targets[0],
         .smoothing = batch.is_training ? parts_.config.label_smoothing : 0,
         .scale = weights.scale,
         .loss_scale = weights.loss_scale});
  }

  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override {
    return generate(examples, {std::ssize(examples)});
  }

  [[nodiscard]] bool refills() const override { return ops::IndependentRows::are_possible(); }

  [[nodiscard]] std::vector<Json> generate(const data::Indices& examples,
                                           const train::Pace& pace) const override {
    const Codec& codec = *parts_.codec;
    // With nothing to read, the model would make something up.
    const auto is_empty = [&](std::int64_t example) {
      return codec.is_empty(cache_.token_count(kSourceTokens, example));
    };
    data::Indices with_text = examples;
    std::erase_if(with_text, is_empty);
    const std::vector<text::TokenIds> outputs = search(with_text, pace);

    std::vector<Json> texts;
    texts.reserve(examples.size());
    auto output = outputs.begin();
    for (const std::int64_t example : examples)
      texts.emplace_back(is_empty(example) ? "" : codec.decode(*output++));
    return texts;
  }

  // A search would fail on a model that has diverged, which is for the trainer to judge.
  [[nodiscard]] train::Assessment assess(const data::Indices& examples) const override {
    const auto sum = loss(batch_of(examples), {}).item<double>();
    if (!std::isfinite(sum)) return {sum, std::vector<Json>(examples.size(), "")};
    return {sum, std::vector<Json>(examples.size()), data::first_indices(std::ssize(examples))};
  }

  [[nodiscard]] std::string kept_cells(std::int64_t example) const override {
    return keeps_cells_ ? cache_.text(kKeptText, example) : "";
  }

  [[nodiscard]] Json reference(std::int64_t example) const override {
    return scores_all_ || labels(example) > 0 ? Json(cache_.text(kReferenceText, example)) : Json();
  }

  [[nodiscard]] Json score(const data::Indices& examples,
                           const std::vector<Json>& predictions) const override {
    warn_if_collapsed(predictions);
    const std::vector<Scored> scored = with_references(examples, predictions);
    return scored.empty() ? Json::object() : parts_.rules.score(cache_, scored);
  }

  [[nodiscard]] Json intervals(const std::vector<Json>& predictions) const override {
    const std::vector<Scored> scored = with_references(data::first_indices(size()), predictions);
    return metrics::bootstrap_intervals(std::ssize(scored), parts_.rules.rescorer(scored));
  }

  [[nodiscard]] Json baseline() const override {
    const data::Indices examples = data::first_indices(size());
    std::vector<Json> outputs;
    for (const std::int64_t example : examples)
      outputs.emplace_back(cache_.text(kBaselineText, example));
    const std::vector<Scored> scored = with_references(examples, outputs);
    if (scored.empty()) return {};
    Json baseline = {{"name", parts_.rules.baseline_name}};
    baseline.update(parts_.rules.rescorer(scored)(data::first_indices(std::ssize(scored))));
    return baseline;
  }

 private:
  [[nodiscard]] std::vector<Scored> with_references(const data::Indices& examples,
                                                    const std::vector<Json>& predictions) const {
    std::vector<Scored> scored;
    for (std::size_t i = 0; i < examples.size(); ++i) {
      if (const Json wanted = reference(examples[i]); !wanted.is_null())
        scored.push_back({examples[i], predictions[i], wanted});
    }
    return scored;
  }

  [[nodiscard]] nn::Input sources_of(const data::Indices& examples,
                                     const train::EpochKey& key) const {
    const auto packed = std::make_shared<data::Packed>();
    models::Tokens tokens{packed};
    for (const std::int64_t example : examples) {
      const text::TokenIds ids = cache_.tokens(kSourceTokens, example);
      packed->append(ids, train::key_of(key, example));
      parts_.codec->append_segments(ids, tokens.segments);
    }
    return model_.collate(tokens);
  }

  [[nodiscard]] std::vector<text::TokenIds> search(const data::Indices& examples,
                                                   const train::Pace& pace) const {
    const decode::SearchConfig& config = parts_.config.search;
    const auto encode = [&](std::span<const std::int64_t> some) {
      const nn::Input sources = sources_of({some.begin(), some.end()}, {});
      return model_.memory_of(sources.to(ops::current_device()));
    };
    return search_examples(model_, encode, examples, pace, config, parts_.codec->rules());
  }

  data::PreparedSplit prepared_;
  const data::TokenCache& cache_ = prepared_.examples;
  const Parts& parts_;
  const models::Seq2Seq& model_ = *parts_.model;
  bool keeps_cells_;
  bool scores_all_ = false;
};

class PairTask final : public NetworkTask<> {
 public:
  PairTask(const Context& context, Writer writer, const Config& config, const Rules& rules)
      : NetworkTask(std::move(writer.network)),
        parts_{network_->model<models::Seq2Seq>(), std::move(writer.codec), config, rules} {
    const DataConfig& data = config.data;
    fingerprint_ = fingerprint_for_training(context, network_->files());
    require_known_tokens(config.search, parts_.codec->rules());
    if (context.synthetic != nullptr) {
      splits_["train"] =
          std::make_unique<Pairs>(make_up_examples(context, data, *parts_.codec), parts_, false);
      return;
    }
    // A teacher keeps every example in its place, as a test split does.
    if (context.is_teacher) {
      add_split(context, "train", data.train, rules.reading_of("test"));
      return;
    }
    // The small splits come first, so that a mistake in one shows before the long wait.
    if (data.valid.given()) add_split(context, "valid", data.valid, rules.reading_of("valid"));
    if (data.valid_fraction > 0 && data.train.given())
      add_split(context, "valid", data.train, rules.reading_of("train"));
    if (data.test.given()) add_split(context, "test", data.test, rules.reading_of("test"));
    if (const train::Split* valid = split("valid"); valid != nullptr && !valid->has_labels()) {
      throw InputError(
          "data.valid: no example has a target; give data.valid.source and data.valid.target, or "
          "make it data.test");
    }
    if (context.purpose != Purpose::kTrain || !data.train.given()) return;
    if (config.distill.teacher.empty()) {
      add_split(context, "train", data.train, rules.reading_of("train"));
    } else {
      add_taught_split(context);
    }
  }

  [[nodiscard]] std::int64_t output_vocabulary() const override {
    return network_->tokenizer().size();
  }

  void describe_model(const fs::path& folder) const override { network_->describe(folder); }

 private:
  void add_split(const Context& context, const std::string& name, const data::SplitSource& source,
                 Reading reading, const Teacher* teacher = nullptr) {
    reading.format.kept = context.kept_columns();
    splits_[name] = std::make_unique<Pairs>(
        prepare_examples(context, name, source, reading, parts_.config.data, *parts_.codec,
                         teacher),
        parts_, reading.scores_blank_targets, reading.format.kept.has_value());
  }

  // Its files need no targets.
  void add_taught_split(const Context& context) {
    const Rules& rules = parts_.rules;
    Reading reading = rules.reading_of("train");
    reading.format = rules.reading_of("test").format;
    const Teacher teacher(
        context, parts_.config,
        {rules.kind, rules.columns, reading.format, parts_.model->config().at("model_type")});
    reading.keeps_incomplete = [](const data::TextPair& /*pair*/, bool /*has_target*/) {
      return false;
    };
    reading.skipped_for = "nothing to read, or nothing from the teacher";
    reading.recipe.push_back(teacher.recipe());
    add_split(context, "train", parts_.config.data.train, reading, &teacher);
    fingerprint_ += " taught by " + teacher.fingerprint();
  }

  Parts parts_;
};

}  // namespace

Writer load_writer(const Context& context, ModelFolder files, Config& config,
                   const TextForm& form) {
  const std::int64_t max_length = config.data.max_length;
  files.least_length =
      std::max({max_length, config.data.max_target_length, config.search.max_length + 1});
  Writer writer{std::make_unique<Network>(context, files, files.family({models::Kind::kSeq2Seq}),
                                          config.model)};
  comm::on_all(context.ranks, [&] {
    writer.codec = blaming(files.is_pretrained() ? files.folder.string() : "data.tokenizer", [&] {
      return make_text_codec(files.tokenizer,
                             writer.network->model<models::Seq2Seq>()->conventions(), form);
    });
    if (const std::int64_t taken = std::ssize(files.tokenizer->encode(form.prefix));
        taken >= max_length) {
      throw InputError(
          "data.max_length: {} tokens leave no room for text beside the {} of data.prefix and the "
          "markers",
          max_length, taken);
    }
  });
  config.end_token = writer.codec->rules().end;
  writer.network->set_weights(context);
  return writer;
}

std::unique_ptr<train::Task> make_task(const Context& context, Writer writer, const Config& config,
                                       const Rules& rules) {
  return std::make_unique<PairTask>(context, std::move(writer), config, rules);
}

}  // namespace nlptrain::tasks::seq2seq
