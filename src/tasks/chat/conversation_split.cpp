#include "conversation_split.h"

#include <ATen/ops/cat.h>

#include <cmath>
#include <limits>
#include <map>

#include "nlptrain/core/strings.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/ops/tensors.h"
#include "scores.h"

namespace nlptrain::tasks::chat {
namespace {

class ConversationSplit final : public train::Split, public train::Predictor, public train::Survey {
 public:
  ConversationSplit(Examples examples, const Assistant& assistant, Purpose purpose)
      : examples_(std::move(examples)),
        assistant_(assistant),
        has_only_prompts_(purpose == Purpose::kPredict) {}

  [[nodiscard]] std::int64_t size() const override { return std::ssize(examples_.chosen); }
  [[nodiscard]] std::int64_t tokens(std::int64_t example) const override {
    return length(example) - (has_only_prompts_ ? 0 : 1);
  }
  [[nodiscard]] std::int64_t labels(std::int64_t example) const override {
    return examples_.cache->token_count(kTrainedPositions, examples_.chosen[example]);
  }
  [[nodiscard]] std::int64_t flops(std::int64_t example) const override {
    return assistant_.model.flops(tokens(example), labels(example));
  }

  [[nodiscard]] Json description() const override {
    Json description = {{"examples", size()}};
    description.update(examples_.description);
    return description;
  }

  [[nodiscard]] train::Batch collate(const data::Indices& examples,
                                     const train::EpochKey& key) const override {
    const auto batch = std::make_shared<data::Packed>();
    std::vector<std::int64_t> rows;
    std::vector<std::int64_t> next_tokens;
    for (const std::int64_t example : examples) {
      const text::TokenIds ids = numbers(kIds, example);
      for (const std::int64_t position : numbers(kTrainedPositions, example)) {
        rows.push_back(batch->tokens() + position - 1);
        next_tokens.push_back(ids[position]);
      }
      batch->append(std::span(ids).first(ids.size() - 1), train::key_of(key, example));
    }
    return {.inputs = {assistant_.model.collate({batch}, rows)},
            .targets = {ops::index_tensor(next_tokens)},
            .labelling = train::Labelling::kOfRows};
  }

  [[nodiscard]] at::Tensor loss(const train::Batch& batch,
                                const train::LossWeights& weights) const override {
    return assistant_.model.output().cross_entropy(
        assistant_.model(batch.inputs[0]),
        {.labels = batch.targets[0], .scale = weights.scale, .loss_scale = weights.loss_scale});
  }

  [[nodiscard]] Json score_loss(const data::Indices& examples, double loss) const override {
    const std::int64_t trained = labels_in(examples);
    return {{"perplexity", std::exp(loss / static_cast<double>(trained))}, {"tokens", trained}};
  }

  [[nodiscard]] train::Assessment assess(const data::Indices& examples) const override {
    const at::Tensor by_token = assess_tokens(batch_of(examples));
    const float* next = ops::floats_of(by_token).data();
    train::Assessment assessment;

    for (const std::int64_t example : examples) {
      double sum = 0;
      std::int64_t correct = 0;
      for (std::int64_t i = 0; i < labels(example); ++i) {
        sum += *next++;
        correct += static_cast<std::int64_t>(*next++);
      }
      assessment.loss += sum;
      assessment.predictions.push_back({{"loss", sum}, {"correct", correct}});
      if (assistant_.scoring.generates || example < assistant_.scoring.samples)
        assessment.to_generate.push_back(std::ssize(assessment.predictions) - 1);
    }
    // Drawing would fail on a model that has diverged, which is for the trainer to judge.
    if (!std::isfinite(assessment.loss)) assessment.to_generate.clear();
    return assessment;
  }

  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override {
    return generate(examples, {std::ssize(examples)});
  }

  [[nodiscard]] bool refills() const override { return assistant_.generator.refills(); }

  [[nodiscard]] std::vector<Json> generate(const data::Indices& examples,
                                           const train::Pace& pace) const override {
    std::vector<Draft> drafts;
    std::vector<std::int64_t> prompt_lengths;
    for (const std::int64_t example : examples) {
      Draft draft{example};
      assistant_.tokenizer.append(words(kPromptText, example),
                                  std::numeric_limits<std::size_t>::max(), draft.ids);
      prompt_lengths.push_back(std::ssize(draft.ids));
      if (!draft.ids.empty()) drafts.push_back(std::move(draft));
    }
    assistant_.generator.complete(drafts, pace);
    std::vector<Json> replies;
    auto draft = drafts.begin();
    for (const std::int64_t prompt_length : prompt_lengths) {
      const text::TokenIds ids = prompt_length > 0 ? std::move(draft++->ids) : text::TokenIds();
      replies.push_back(
          {{"text", assistant_.tokenizer.decode({ids.begin() + prompt_length, ids.end()})}});
    }
    return replies;
  }

  [[nodiscard]] bool has_samples() const override { return true; }

  [[nodiscard]] Json samples(std::int64_t count,
                             const std::vector<Json>& predictions) const override {
    Json shown = Json::array();
    for (std::int64_t example = 0; example < count; ++example) {
      shown.push_back({{"index", example},
                       {"prompt", words(kPromptText, example)},
                       {"prediction", predictions[example].value("text", "")},
                       {"reference", reference(example)}});
    }
    return shown;
  }

  [[nodiscard]] bool has_output(const Json& prediction) const override {
    return prediction.contains("text");
  }

  [[nodiscard]] Json present(std::int64_t example, const Json& prediction) const override {
    return Predictor::present(example, prediction.value("text", ""));
  }

  [[nodiscard]] std::string kept_cells(std::int64_t example) const override {
    return has_only_prompts_ ? words(kKeptText, example) : "";
  }

  [[nodiscard]] Json reference(std::int64_t example) const override {
    return has_only_prompts_ ? Json() : Json(words(kReplyText, example));
  }

  [[nodiscard]] Json score(const data::Indices& examples,
                           const std::vector<Json>& predictions) const override {
    Json scores = rescorer(examples, predictions)(data::first_indices(std::ssize(examples)));
    // The evaluation has these already, and they would differ in their last bits.
    scores.erase("loss");
    scores.erase("perplexity");
    return scores;
  }

  [[nodiscard]] Json intervals(const std::vector<Json>& predictions) const override {
    return metrics::bootstrap_intervals(size(), rescorer(data::first_indices(size()), predictions));
  }

  [[nodiscard]] train::Profile profile() const override {
    return {.lengths = {{"conversation",
                         data::profile_lengths(size(),
                                               std::bind_front(&ConversationSplit::length, this))},
                        {"trained",
                         data::profile_lengths(size(), std::bind_front(&Split::labels, this))}},
            .note = "the first, with its trained tokens between ⟦ and ⟧:\n    " +
                    replace_all(marked_text(0), "\n", "\n    "),
            .digested = "conversations"};
  }

  void digest_inputs(const data::DigestConsumer& consume) const override {
    for (std::int64_t example = 0; example < size(); ++example)
      consume(data::digest_of(numbers(kIds, example)));
  }

  // The best that a model could do on the trained tokens if it saw no context.
  [[nodiscard]] Json baseline() const override {
    std::map<text::TokenId, double> counts;
    for (std::int64_t example = 0; example < size(); ++example) {
      const text::TokenIds ids = numbers(kIds, example);
      for (const std::int64_t position : numbers(kTrainedPositions, example))
        ++counts[ids[position]];
    }
    const auto total = static_cast<double>(labels_in(data::first_indices(size())));
    double entropy = 0;
    double commonest = 0;
    for (const auto& [id, count] : counts) {
      entropy += count / total * std::log(total / count);
      commonest = std::max(commonest, count / total);
    }
    return {{"name", "unigram model"},
            {"loss", entropy},
            {"perplexity", std::exp(entropy)},
            {"token_accuracy", commonest}};
  }

 private:
  [[nodiscard]] std::int64_t length(std::int64_t example) const {
    return examples_.cache->token_count(kIds, examples_.chosen[example]);
  }
  [[nodiscard]] text::TokenIds numbers(std::size_t column, std::int64_t example) const {
    return examples_.cache->tokens(column, examples_.chosen[example]);
  }
  [[nodiscard]] std::string words(std::size_t column, std::int64_t example) const {
    return examples_.cache->text(column, examples_.chosen[example]);
  }

  // [trained tokens, 2] on the host: the loss, and 1 where the token was the likeliest.
  [[nodiscard]] at::Tensor assess_tokens(const train::Batch& batch) const {
    constexpr std::int64_t kChunkRows = 128;
    const at::Tensor states = assistant_.model(batch.inputs[0]);
    std::vector<at::Tensor> chunks;
    for (std::int64_t first = 0; first < states.size(0); first += kChunkRows) {
      const at::Tensor logits =
          assistant_.model.output().logits(states.slice(0, first, first + kChunkRows));
      const at::Tensor wanted = batch.targets[0].slice(0, first, first + kChunkRows).unsqueeze(1);
      chunks.push_back(at::cat({logits.log_softmax(1).gather(1, wanted).neg(),
                                logits.argmax(1, /*keepdim=*/true).eq(wanted).to(at::kFloat)},
                               1));
    }
    return ops::on_host(at::cat(chunks));
  }

  [[nodiscard]] metrics::Rescorer rescorer(const data::Indices& examples,
                                           const std::vector<Json>& predictions) const {
    std::vector<Outcome> outcomes;
    for (std::size_t i = 0; i < examples.size(); ++i) {
      const Json& prediction = predictions[i];
      Outcome& outcome =
          outcomes.emplace_back(prediction["loss"], labels(examples[i]), prediction["correct"]);
      if (!assistant_.scoring.generates || words(kPromptText, examples[i]).empty()) continue;
      outcome.reference = words(kReplyText, examples[i]);
      outcome.reply = prediction.value("text", "");
    }
    return rescorer_of(outcomes, assistant_.scoring);
  }

  // Decoded from the ids, so that it shows what the model will read.
  [[nodiscard]] std::string marked_text(std::int64_t example) const {
    const text::TokenIds ids = numbers(kIds, example);
    const text::TokenIds positions = numbers(kTrainedPositions, example);
    const std::string whole = assistant_.tokenizer.decode(ids);
    std::string text;
    std::size_t shown = 0;
    bool is_open = false;
    for (text::TokenId position = 1; position <= std::ssize(ids); ++position) {
      if (std::ranges::binary_search(positions, position) == is_open) continue;
      const std::size_t before =
          assistant_.tokenizer.decode({ids.begin(), ids.begin() + position}).size();
      const std::size_t end = std::max(shown, utf8_prefix(whole, before).size());
      text += whole.substr(shown, end - shown) + (is_open ? "⟧" : "⟦");
      shown = end;
      is_open = !is_open;
    }
    return text;
  }

  Examples examples_;
  const Assistant& assistant_;
  bool has_only_prompts_;
};

}  // namespace

std::unique_ptr<train::Split> make_split(Examples examples, const Assistant& assistant,
                                         Purpose purpose) {
  return std::make_unique<ConversationSplit>(std::move(examples), assistant, purpose);
}

}  // namespace nlptrain::tasks::chat
