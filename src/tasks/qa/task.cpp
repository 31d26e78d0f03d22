#include "task.h"

#include "examples.h"
#include "question_split.h"

namespace nlptrain::tasks::qa {
namespace {

// As in BERT's recipe for SQuAD.
constexpr std::int64_t kUsualLength = 384;

class QuestionAnswering final : public NetworkTask<token_level::TokenModel> {
 public:
  QuestionAnswering(const Context& context, Config& config)
      : NetworkTask(std::make_unique<token_level::TokenModel>(
            context, config, &models::Encoder::span_finder, kUsualLength)),
        threshold_(context.purpose, config.threshold, network_->files()) {
    const text::Tokenizer& tokenizer = network_->tokenizer();
    if (tokenizer.framing().before.empty())
      throw InputError(
          "{}: the tokenizer puts no token before a text, and that one stands for no answer",
          network_->files().is_pretrained() ? "model.pretrained" : "data.tokenizer");
    network_->declare_head(2);
    const SplitContext shared{*network_, threshold_, config.max_answer_length};
    if (context.synthetic != nullptr) {
      splits_["train"] = make_question_split(
          shared, "train", make_up_examples(context, network_->max_length(), tokenizer));
    } else {
      for (const token_level::SplitSpec& split : token_level::find_splits(context, config.data))
        add_split(shared, split, prepare_examples(context, split, config, tokenizer));
    }
    network_->load(context, /*keeps_output=*/network_->stored_outputs() > 0);
    fingerprint_ = fingerprint_for_training(context, network_->files());
  }

  [[nodiscard]] bool calibrates() const override { return calibrates_; }
  void calibrate(const Json& scores) override { threshold_.take_from(scores); }
  void describe_model(const fs::path& folder) const override {
    network_->describe(folder, threshold_.config());
  }

 private:
  void add_split(const SplitContext& shared, const token_level::SplitSpec& split,
                 data::PreparedSplit prepared) {
    const data::TokenCache& questions = prepared.examples;
    if (split.needs_labels() &&
        data::Counts(questions.counts())["without_answer"] == questions.size())
      throw InputError("{}: no question in {} has an answer", split.key, split.pattern);
    // What a run exports must not depend on its test data.
    if (has_unanswerable(questions) && (split.needs_labels() || !threshold_.may_be_picked())) {
      threshold_.default_to(0);
      calibrates_ = calibrates_ || (split.name == "valid" && threshold_.may_be_picked());
    }
    splits_[split.name] = make_question_split(shared, split.name, std::move(prepared));
  }

  Threshold threshold_;
  bool calibrates_ = false;
};

}  // namespace

std::unique_ptr<train::Task> make_task(const Context& context, Config& config) {
  return std::make_unique<QuestionAnswering>(context, config);
}

}  // namespace nlptrain::tasks::qa
