#include "task.h"

#include "../network.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/weights/model_format.h"
#include "prompts.h"
#include "vocabulary.h"
#include "window_split.h"

namespace nlptrain::tasks::lm {
namespace {

using enum models::Kind;

// In `config.json`: the model was trained with an end marker in the place of each line break.
constexpr const char* kMarksLines = "nlptrain_marks_lines";

void fill_in_defaults(Config& config) {
  ModelSource& model = config.model;
  // Other families have sizes of their own.
  if (model.architecture.empty() ||
      model.architecture == models::default_family(kCausalDecoder).model_types.front()) {
    model.layers = model.layers.value_or(16);
    model.width = model.width.value_or(410);
    model.heads = model.heads.value_or(10);
    model.feed_forward = model.feed_forward.value_or(2100);
  }
  config.data.max_length = config.data.max_length.value_or(256);
  if (config.objective == Objective::kAuto) config.objective = Objective::kCausal;
}

void adopt_objective(const ModelFolder& files, Objective& objective) {
  const bool is_causal = files.family({kCausalDecoder, kEncoder}).kind == kCausalDecoder;
  const Objective own = is_causal ? Objective::kCausal : Objective::kMasked;
  if (objective != Objective::kAuto && objective != own) {
    throw InputError("model.objective: it is {}, but model.pretrained has model_type {}",
                     is_causal ? "masked" : "causal",
                     to_line(files.stored.value("model_type", Json("bert"))));
  }
  objective = own;
}

std::unique_ptr<Network> open_model(const Context& context, Config& config) {
  ModelFolder files = open_model_folder(context, config.model.pretrained, "model.pretrained");
  if (files.is_pretrained()) {
    adopt_objective(files, config.objective);
    adopt_tokenizer(context, files, config);
  } else {
    fill_in_defaults(config);
    files.tokenizer = make_tokenizer(context, config);
    files.positions = config.data.max_length;
    files.architecture = config.model.architecture;
  }
  const bool is_causal = config.objective == Objective::kCausal;
  if (!is_causal && !models::mask_token(*files.tokenizer)) {
    throw InputError(
        "{}: the vocabulary has no mask token, [MASK] or <mask>, which the masked objective needs",
        files.is_pretrained() ? "model.pretrained" : "data.tokenizer");
  }
  if (!is_causal && config.stride > 0)
    throw InputError("eval.stride: it is for causal models; leave it out");
  const models::Kind kind = is_causal ? kCausalDecoder : kEncoder;
  const bool reads_spellings = !files.is_pretrained() && config.data.tokens == TokenKind::kChars;
  const models::Family& family =
      reads_spellings ? models::default_family(kind, reads_spellings) : files.family({kind});
  return std::make_unique<Network>(context, files, family, config.model);
}

// A classifier or a bare encoder has no head, and can be trained one. A part of one is damage.
void load_head(const Context& context, const ModelFolder& files, const nn::WeightFiles& weights,
               std::span<const nn::NamedTensor> head) {
  const auto is_stored = [&](const nn::NamedTensor& tensor) {
    return weights.contains(tensor.name);
  };
  // A ModernBERT's classifier begins as its language-model head does.
  const bool has_part = weights::names_class(files.stored, "Classification")
                            ? std::ranges::all_of(head, is_stored)
                            : std::ranges::any_of(head, is_stored);
  if (has_part || !models::is_of_kind(files.stored, kEncoder)) {
    for (const nn::NamedTensor& tensor : head) weights.read(tensor.name, tensor.values);
    return;
  }
  // With adapters the head is frozen.
  if (context.purpose != Purpose::kTrain || !head.front().offset)
    throw InputError("model.pretrained: {} has no language-model head", files.folder.string());
  log::warn("model.pretrained has no language-model head, so a new one is trained");
  for (const nn::NamedTensor& tensor : head) nn::initialise(tensor, context.weights_key());
}

Encoding encoding_of(const Context& context, const ModelFolder& files, Config& config) {
  Encoding encoding{.tokenizer = files.tokenizer,
                    .is_causal = config.objective == Objective::kCausal,
                    .keeps_spellings = config.data.tokens == TokenKind::kChars};
  // Only the first release's models do not say, and they were trained and scored without.
  config.data.end_records = config.data.end_records.value_or(
      context.purpose == Purpose::kTrain || !files.stored.contains(weights::kModelVersionKey));
  if (files.is_pretrained() && files.stored.value(kMarksLines, Json()) != true) {
    encoding.ends_records = *config.data.end_records;
    if (encoding.is_causal) encoding.record_start = files.tokenizer->framing().before;
    if (encoding.ends_records && encoding.is_causal)
      encoding.record_end = models::end_marker(*files.tokenizer);
    return encoding;
  }
  encoding.line_end = models::end_marker(*files.tokenizer);
  if (!encoding.line_end)
    throw InputError(
        "data.tokenizer: the vocabulary has no token to end a line with, such as <|endoftext|>");
  encoding.starts_with_line_end = encoding.is_causal;
  return encoding;
}

std::int64_t settle_window(const models::Sizes& sizes, Purpose purpose, Config& config) {
  const std::int64_t longest = sizes.longest_sequence;
  const std::int64_t window = config.data.max_length.value_or(
      purpose == Purpose::kPredict ? longest : sizes.usual_sequence);
  require_positions(window, longest);
  if (config.stride > window)
    throw InputError("eval.stride: {} is above the window, {}, so text would be skipped",
                     config.stride, window);
  config.data.max_length = window;
  return window;
}

[[noreturn]] void refuse_empty(const std::string& split, const std::string& pattern,
                               const Json& description) {
  throw InputError(
      "data.{}: {} has {}", split, remote::without_secrets(pattern),
      description["tokens"] == 0 ? "no text" : "no token that the model could predict");
}

void log_mixture(const std::vector<std::string>& corpora,
                 const std::vector<data::Source>& sources) {
  const std::vector<std::int64_t> shares = data::epoch_shares(sources);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    log::info("train: an epoch goes {:.2f} times through {}",
              static_cast<double>(shares[i]) / static_cast<double>(sources[i].examples),
              remote::without_secrets(corpora[i]));
  }
}

class LanguageModelling final : public NetworkTask<> {
 public:
  LanguageModelling(const Context& context, Config& config)
      : NetworkTask(open_model(context, config)),
        encoding_(encoding_of(context, network_->files(), config)),
        model_(network_->parameters(), network_->model<models::Backbone>()),
        window_(settle_window(model_.backbone().sizes(), context.purpose, config)) {
    const text::Tokenizer& tokenizer = network_->tokenizer();
    const text::TokenId mask = models::mask_token(tokenizer).value_or(0);
    if (!encoding_.is_causal) masking_.emplace(tokenizer, mask, config.data.mask_rate);
    network_->set_weights(context, std::bind_front(load_head, context, network_->files()));
    if (context.synthetic != nullptr) {
      std::vector<TextStream> streams;
      streams.push_back(make_up_stream(context, window_, encoding_));
      splits_["train"] =
          windows_of(std::move(streams), {window_, window_, context.synthetic->examples});
      return;
    }
    if (context.purpose == Purpose::kPredict) {
      splits_["test"] = masking_
                            ? make_fillings(context, config.data, model_, tokenizer, mask, window_)
                            : make_continuations(context, config, model_, encoding_, window_);
      return;
    }
    // The small splits come first, so that a mistake in one shows before the long wait.
    if (!config.data.valid.empty()) add_split(context, "valid", {config.data.valid}, config);
    if (!config.data.test.empty()) add_split(context, "test", {config.data.test}, config);
    if (config.data.valid_fraction > 0 && !config.data.train.empty())
      add_split(context, "valid", config.data.train, config);
    if (context.purpose != Purpose::kTrain) return;
    add_split(context, "train", config.data.train, config);
    fingerprint_ = fingerprint_for_training(context, network_->files());
  }

  [[nodiscard]] std::int64_t output_vocabulary() const override {
    return network_->tokenizer().size();
  }

  void describe_model(const fs::path& folder) const override {
    network_->describe(
        folder, {{"architectures", Json::array({model_.backbone().language_head().architecture})},
                 {kMarksLines, encoding_.line_end.has_value()}});
  }

 private:
  [[nodiscard]] std::unique_ptr<train::Split> windows_of(std::vector<TextStream> streams,
                                                         const WindowPlan& plan) const {
    return masking_ ? make_masked_split(model_, std::move(streams), plan, *masking_,
                                        network_->tokenizer().framing())
                    : make_causal_split(model_, std::move(streams), plan);
  }

  void add_split(const Context& context, const std::string& name,
                 const std::vector<std::string>& corpora, const Config& config) {
    const double held_out = name == "test" ? 0 : config.data.valid_fraction;
    std::vector<TextStream> streams;
    for (const std::string& pattern : corpora) {
      streams.push_back(
          prepare_stream(context, held_out > 0 ? "train" : name, pattern, config.data, encoding_));
      if (held_out > 0) {
        const auto [rest, valid] = streams.back().carve(held_out);
        streams.back() = name == "train" ? rest : valid;
      }
      // A causal model does not predict the first token.
      if (streams.back().size() <= (encoding_.is_causal ? 1 : 0))
        refuse_empty(name, pattern, streams.back().description());
    }
    const bool is_training = name == "train";
    auto split =
        windows_of(std::move(streams),
                   {window_, !is_training && config.stride > 0 ? config.stride : window_,
                    config.data.limit, is_training ? config.data.weights : std::vector<double>()});
    const Json description = split->description();
    if (!split->has_labels()) refuse_empty(name, corpora.front(), description);
    log_mixture(corpora, split->mixture());
    log::info("{}: {} tokens, {} of them unknown; {} windows of up to {}", name,
              to_line(description["tokens"]), to_line(description["unknown_tokens"]), split->size(),
              window_);
    splits_[name] = std::move(split);
  }

  Encoding encoding_;
  models::LanguageModel model_;
  std::int64_t window_;
  std::optional<data::Masking> masking_;
};

}  // namespace

std::unique_ptr<train::Task> make_task(const Context& context, Config& config) {
  return std::make_unique<LanguageModelling>(context, config);
}

}  // namespace nlptrain::tasks::lm
