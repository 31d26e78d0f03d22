#include "task.h"

#include <ATen/ops/cat.h>
#include "../network.h"
#include "conversation_split.h"
#include "nlptrain/core/log.h"

namespace nlptrain::tasks::chat {
namespace {

// For a new model, and for a benchmark, whose examples are all as long as they may be.
constexpr std::int64_t kModestLength = 512;

std::unique_ptr<Network> open_decoder(const Context& context, Config& config) {
  ModelFolder files = open_model_source(context, config.model);
  if (!files.is_pretrained()) files.positions = config.data.max_length.value_or(kModestLength);
  return std::make_unique<Network>(context, files, files.family({models::Kind::kCausalDecoder}),
                                   config.model);
}

std::optional<text::ChatTemplate> open_template(const Context& context, const ModelFolder& files,
                                                const Config& config) {
  if (context.synthetic != nullptr) return std::nullopt;
  return config.data.load_template(
      context.ranks, context.sources, files.tokenizer,
      files.is_pretrained() ? files.folder : locate_tokenizer(context, config.model.tokenizer));
}

void settle_length(const Context& context, const models::Sizes& sizes, DataConfig& data) {
  const std::int64_t longest = sizes.longest_sequence;
  const std::int64_t length = data.max_length.value_or(
      context.synthetic != nullptr ? std::min(longest, kModestLength) : sizes.usual_sequence);
  require_positions(length, longest);
  data.max_length = length;
}

// A base model's unused tokens have nearly the same row of its output layer. While that is frozen,
// no state can make one of them likelier than the rest.
void require_distinct_end(const at::Tensor& output, text::TokenId end,
                          const text::Tokenizer& tokenizer) {
  constexpr double kLeastShareOfNorm = 0.05;
  constexpr std::int64_t kRowsAtOnce = 4096;
  const at::Tensor own = output[end].to(at::kFloat);
  std::vector<at::Tensor> distances;
  std::vector<at::Tensor> norms;
  for (const at::Tensor& rows : output.split(kRowsAtOnce)) {
    distances.push_back(rows.sub(own).norm(2, {1}));
    norms.push_back(rows.to(at::kFloat).norm(2, {1}));
  }
  const double limit = kLeastShareOfNorm * at::cat(norms).median().item<double>();
  if (at::cat(distances).lt(limit).sum().item<std::int64_t>() <= 1) return;
  throw InputError(
      "lora.rank: the model never learnt {:?}, which ends a reply in this template, and adapters "
      "cannot teach it, so it would not stop; take an instruction-tuned model, tune all the "
      "weights, or give a data.chat_template that ends replies with eos_token",
      tokenizer.token(end));
}

class Chat final : public NetworkTask<> {
 public:
  Chat(const Context& context, Config& config)
      : NetworkTask(open_decoder(context, config)),
        template_(open_template(context, network_->files(), config)),
        model_(network_->parameters(), network_->model<models::Backbone>()),
        window_(model_.backbone().sizes().longest_sequence),
        assistant_{
            model_, network_->tokenizer(),
            Generator(model_, network_->tokenizer(), config.sampling,
                      template_ ? template_->ends() : text::TokenIds(), window_, context.seed),
            config.scoring} {
    settle_length(context, model_.backbone().sizes(), config.data);
    network_->set_weights(
        context, [](const nn::WeightFiles& weights, std::span<const nn::NamedTensor> head) {
          weights.read_all(head);
        });
    if (!template_) {
      add(context, "train",
          make_up_examples(context, network_->tokenizer(), config.data.max_length.value_or(0)));
      return;
    }
    config.ends = template_->ends();
    if (context.purpose == Purpose::kPredict) {
      add(context, "test", prepare_prompts(context, config.data, *template_, window_));
    } else {
      add_splits(context, config.data, *template_);
    }
    if (context.purpose == Purpose::kTrain && parameters().lora() != nullptr)
      require_distinct_end(model_.output().weight, config.ends.front(), network_->tokenizer());
    fingerprint_ = fingerprint_for_training(context, network_->files());
  }

  [[nodiscard]] std::int64_t output_vocabulary() const override {
    return network_->tokenizer().size();
  }

  void describe_model(const fs::path& folder) const override {
    network_->describe(
        folder, {{"architectures", Json::array({model_.backbone().language_head().architecture})}});
    if (template_) template_->format().save(folder);
  }

 private:
  void add(const Context& context, const std::string& name, Examples examples) {
    splits_[name] = make_split(std::move(examples), assistant_, context.purpose);
  }

  // The small splits come first, so that a mistake in one shows before the long wait.
  void add_splits(const Context& context, const DataConfig& data,
                  const text::ChatTemplate& format) {
    for (const auto& [name, pattern] : {std::pair("valid", data.valid), {"test", data.test}}) {
      if (!pattern.empty())
        add(context, name, prepare_examples(context, name, pattern, data, format));
    }
    const bool trains = context.purpose == Purpose::kTrain;
    if (data.train.empty() || (!trains && data.valid_fraction == 0)) return;
    Examples train = prepare_examples(context, "train", data.train, data, format);
    if (data.valid_fraction > 0) {
      auto [rest, valid] = train.carve(data.valid_fraction);
      log::info("valid: {} of those conversations", valid.chosen.size());
      add(context, "valid", std::move(valid));
      train = std::move(rest);
    }
    if (trains) add(context, "train", std::move(train));
  }

  std::optional<text::ChatTemplate> template_;  // A benchmark has none.
  models::LanguageModel model_;
  std::int64_t window_;
  Assistant assistant_;
};

}  // namespace

std::unique_ptr<train::Task> make_task(const Context& context, Config& config) {
  return std::make_unique<Chat>(context, config);
}

}  // namespace nlptrain::tasks::chat
