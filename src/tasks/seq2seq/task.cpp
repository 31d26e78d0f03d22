#include "task.h"

#include <algorithm>
#include <map>

#include <cmath>
#include "nlptrain/core/log.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/data/unknown_tokens.h"
#include "nlptrain/decode/beam_search.h"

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

// What a task's splits share.
struct Parts {
  LoadedNetwork loaded;
  Config config;
  Rules rules;
};

class Pairs final : public train::Split {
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
    return network_.flops(cache_.token_count(kSourceTokens, example), labels(example));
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

  [[nodiscard]] at::Tensor loss(const data::Indices& examples,
                                const train::LossRequest& request) const override {
    data::Indices with_target = examples;
    std::erase_if(with_target, [&](std::int64_t example) { return labels(example) == 0; });
    // Smoothing is a means of training; validation reports the plain likelihood.
    ops::VocabularyLoss loss{.weight = network_.output().weight,
                             .bias = network_.output().bias,
                             .smoothing = request.key ? parts_.config.label_smoothing : 0,
                             .scale = request.scale,
                             .loss_scale = request.loss_scale};
    const auto targets = std::make_shared<data::Packed>();
    for (const std::int64_t example : with_target) {
      const text::TokenIds ids = cache_.tokens(kTargetTokens, example);
      targets->append(std::span(ids).first(ids.size() - 1), request.key_of(example));
      loss.labels.insert(loss.labels.end(), ids.begin() + 1, ids.end());
    }
    return ops::vocabulary_loss(network_.decode(sources_of(with_target, request), targets), loss);
  }

  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override {
    const Codec& codec = network_.codec();
    // With nothing to read, the model would make something up.
    const auto is_empty = [&](std::int64_t example) {
      return codec.is_empty(cache_.token_count(kSourceTokens, example));
    };
    data::Indices with_text = examples;
    std::erase_if(with_text, is_empty);
    const std::vector<text::TokenIds> outputs = search(with_text);

    std::vector<Json> texts;
    texts.reserve(examples.size());
    auto output = outputs.begin();
    for (const std::int64_t example : examples)
      texts.emplace_back(is_empty(example) ? "" : codec.decode(*output++));
    return texts;
  }

  // A search would fail on a model that has diverged, which is for the trainer to judge.
  [[nodiscard]] train::Assessment assess(const data::Indices& examples) const override {
    const auto sum = loss(examples, {}).item<double>();
    return {sum, std::isfinite(sum) ? predict(examples) : std::vector<Json>(examples.size(), "")};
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

  [[nodiscard]] data::PackedPtr sources_of(const data::Indices& examples,
                                           const train::LossRequest& request) const {
    const auto packed = std::make_shared<data::Packed>();
    for (const std::int64_t example : examples)
      packed->append(cache_.tokens(kSourceTokens, example), request.key_of(example));
    return packed;
  }

  [[nodiscard]] std::vector<text::TokenIds> search(const data::Indices& examples) const {
    if (examples.empty()) return {};
    const decode::SearchConfig& config = parts_.config.search;
    nn::BeamCache cache = network_.start_search(sources_of(examples, {}), config.beam_size);
    const auto step = [&](const std::vector<std::int64_t>& parents,
                          const std::vector<std::int64_t>& last_tokens) {
      cache.advance(parents);
      return network_.next_logits(cache, last_tokens);
    };
    return decode::beam_search(step, std::ssize(examples), config, network_.codec().rules());
  }

  data::PreparedSplit prepared_;
  const data::TokenCache& cache_ = prepared_.examples;
  const Parts& parts_;
  const Network& network_ = *parts_.loaded.network;
  bool keeps_cells_;
  bool scores_all_ = false;
};

class PairTask final : public train::Task {
 public:
  PairTask(const Context& context, LoadedNetwork loaded, const Config& config, const Rules& rules)
      : parts_{std::move(loaded), config, rules} {
    const DataConfig& data = config.data;
    if (context.synthetic != nullptr) {
      splits_.try_emplace("train", make_up_examples(context, data, network_.codec()), parts_,
                          false);
      return;
    }
    // The small splits come first, so that a mistake in one shows before the long wait.
    for (const auto& [name, source] :
         {std::pair("valid", data.valid), {"test", data.test}, {"train", data.train}}) {
      if (!source.given() || (context.purpose != Purpose::kTrain && name == std::string("train")))
        continue;
      Reading reading = rules.reading_of(name);
      reading.format.kept = context.kept_columns();
      splits_.try_emplace(name,
                          prepare_examples(context, name, source, reading, data, network_.codec()),
                          parts_, reading.scores_blank_targets, reading.format.kept.has_value());
    }
    require_references();
  }

  [[nodiscard]] nn::Parameters& parameters() override { return network_.parameters(); }

  [[nodiscard]] const train::Split* split(const std::string& name) const override {
    const auto found = splits_.find(name);
    return found == splits_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] std::string model_fingerprint() const override { return parts_.loaded.fingerprint; }

  [[nodiscard]] std::int64_t activation_bytes_per_token() const override {
    return network_.activations_per_token() * static_cast<std::int64_t>(sizeof(float));
  }

  void describe_model(const fs::path& folder) const override { network_.describe(folder); }

 private:
  void require_references() const {
    const auto valid = splits_.find("valid");
    if (valid == splits_.end()) return;
    const Pairs& pairs = valid->second;
    if (data::total_cost(data::first_indices(pairs.size()),
                         std::bind_front(&Pairs::labels, &pairs)) == 0) {
      throw InputError(
          "data.valid: no example has a target; give data.valid.source and data.valid.target, or "
          "make it data.test");
    }
  }

  Parts parts_;
  Network& network_ = *parts_.loaded.network;
  std::map<std::string, Pairs> splits_;
};

}  // namespace

std::unique_ptr<train::Task> make_task(const Context& context, LoadedNetwork network,
                                       const Config& config, const Rules& rules) {
  return std::make_unique<PairTask>(context, std::move(network), config, rules);
}

}  // namespace nlptrain::tasks::seq2seq
