#include "task.h"

#include "../classification/labels.h"
#include "examples.h"
#include "nlptrain/core/log.h"
#include "tagged_split.h"

namespace nlptrain::tasks::tagging {
namespace {

constexpr const char* kCrfKey = "nlptrain_crf";
constexpr std::int64_t kUsualLength = 512;

std::string listed(const TagSet& tags) {
  return classification::abridge(tags.names());
}

class Tagging final : public NetworkTask<token_level::TokenModel> {
 public:
  Tagging(const Context& context, Config& config, std::string& metric)
      : NetworkTask(std::make_unique<token_level::TokenModel>(
            context, config, &models::Encoder::tagger, kUsualLength)) {
    const std::vector<token_level::SplitSpec> splits =
        context.synthetic == nullptr ? token_level::find_splits(context, config.data)
                                     : std::vector<token_level::SplitSpec>();
    std::map<std::string, TagSet> found;
    for (const token_level::SplitSpec& split : splits)
      found[split.name] = survey_tags(context, split, config);
    const bool keeps_output = settle_tags(context, config, found["train"]);
    const bool has_entities =
        tags_.scheme() != metrics::TagScheme::kPlain || tags_.find(metrics::kOutside);
    if (metric.empty()) metric = has_entities ? "f1" : "accuracy";
    declare_head(config);

    const SplitContext shared{*network_, tags_, crf_.get(), context.purpose};
    const text::Tokenizer& tokenizer = network_->tokenizer();
    if (context.synthetic != nullptr)
      splits_["train"] = make_tagged_split(
          shared, "train",
          make_up_examples(context, network_->max_length(), tokenizer, std::ssize(tags_.names())),
          tags_.scheme());
    for (const token_level::SplitSpec& split : splits) {
      const TagSet& own = found[split.name];
      if (!tags_.meets(own))
        throw InputError("{}: its tags are {}, and the model has none of those types: {}",
                         split.key, listed(own), listed(tags_));
      splits_[split.name] = make_tagged_split(
          shared, split.name, prepare_examples(context, split, config, {tokenizer, tags_, own}),
          (own.names().empty() ? tags_ : own).scheme());
    }
    network_->load(context, keeps_output);
    fingerprint_ = fingerprint_for_training(context, network_->files());
  }

  void describe_model(const fs::path& folder) const override {
    Json config = tags_.config();
    if (crf_) config[kCrfKey] = true;
    network_->describe(folder, config);
  }

 private:
  // Returns whether the stored output layer serves.
  bool settle_tags(const Context& context, const Config& config, const TagSet& in_training) {
    const TagSet listed_tags(config.classes, metrics::scheme_of_names(config.classes));
    if (context.synthetic != nullptr) {
      tags_ = config.classes.empty() ? TagSet({"O", "B-X", "I-X"}, metrics::TagScheme::kIob2)
                                     : listed_tags;
      return false;
    }
    if (const std::int64_t outputs = network_->stored_outputs(); outputs > 0) {
      tags_ = TagSet::of_model(network_->files().stored, outputs, network_->files().config_file());
      if (tags_.is_unnamed() && std::ssize(config.classes) == outputs) tags_ = listed_tags;
      if (context.purpose != Purpose::kTrain || tags_.covers(in_training)) return true;
      log::warn("model.pretrained: it tags {}, and the data has {}; its output layer is replaced",
                listed(tags_), listed(in_training));
    }
    tags_ = config.classes.empty() ? in_training : TagSet(config.classes, in_training.scheme());
    if (!tags_.covers(in_training))
      throw InputError("data.classes: it lacks some of the tags of data.train: {}",
                       listed(in_training));
    if (tags_.names().size() < 2)
      throw InputError("data.train: every tag is {}, and a tagger needs two", listed(tags_));
    log::info("tagging with {}", listed(tags_));
    return false;
  }

  void declare_head(const Config& config) {
    // A step of the CRF holds the square of this for each word.
    constexpr std::int64_t kMostChainedTags = 256;
    const std::int64_t outputs = std::ssize(tags_.names());
    network_->declare_head(outputs);
    if (config.has_crf != true) return;
    if (outputs > kMostChainedTags)
      throw InputError("model.crf: it takes up to {} tags, and there are {}", kMostChainedTags,
                       outputs);
    crf_ = std::make_unique<models::Crf>(network_->parameters(), outputs);
  }

  TagSet tags_;
  std::unique_ptr<models::Crf> crf_;
};

}  // namespace

bool has_crf(const Json& model_config) {
  return model_config.value(kCrfKey, Json()) == true;
}

std::unique_ptr<train::Task> make_task(const Context& context, Config& config,
                                       std::string& metric) {
  return std::make_unique<Tagging>(context, config, metric);
}

}  // namespace nlptrain::tasks::tagging
