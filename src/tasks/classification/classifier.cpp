#include "classifier.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/weights/model_format.h"

namespace nlptrain::tasks::classification {
namespace {

const models::Family& pooler_family(const ModelFolder& files) {
  const Json config =
      files.is_pretrained() ? files.stored : Json{{"model_type", files.architecture}};
  const models::Family* own = models::find_family(config);
  if (own != nullptr && own->is_pooler && own->kind == models::Kind::kSeq2Seq) return *own;
  return files.family({models::Kind::kEncoder, models::Kind::kCausalDecoder});
}

ModelFolder for_classifier(ModelFolder files) {
  files.is_for_classifier = true;
  return files;
}

// A tagger's or a multiple-choice model's output layer has the same name as a classifier's.
std::optional<StoredHead> find_head(const ModelFolder& files, const std::string& layer) {
  const bool names_none = files.stored.value("architectures", Json()).is_null();
  const std::string name = layer + ".weight";
  const nn::WeightFiles weights(files.folder);
  const bool is_declared = weights::names_class(files.stored, "ForSequenceClassification");
  if (!is_declared && (!names_none || !weights.contains(name))) return std::nullopt;
  const std::vector<std::int64_t> shape = weights.shape(name);
  if (shape.size() != 2 || shape.front() == 0)
    throw InputError("{}: the tensor {} is not a matrix", files.folder.string(), name);
  return StoredHead::from_config(files.stored, shape.front(), files.config_file());
}

void read_rows(const nn::WeightFiles& weights, const nn::NamedTensor& tensor,
               std::size_t stored_rows, const std::vector<std::size_t>& rows) {
  std::vector<std::int64_t> shape = tensor.values.sizes().vec();
  shape.front() = static_cast<std::int64_t>(stored_rows);
  const at::Tensor stored = tensor.values.new_empty(shape);
  weights.read(tensor.name, stored);
  for (std::int64_t row = 0; row < std::ssize(rows); ++row)
    tensor.values[row].copy_(stored[static_cast<std::int64_t>(rows[row])]);
}

// `transformers` needs a padding token to classify a batch with a causal decoder, and takes the
// state from before it. A trained classifier that names none reads the last token.
std::optional<text::TokenId> padding_of(const ModelFolder& files, bool has_head) {
  const Json stated = files.stored.value("pad_token_id", Json());
  if (stated.is_number_integer() && stated >= 0 && stated < files.tokenizer->size())
    return stated.get<text::TokenId>();
  if (has_head) return std::nullopt;
  const std::optional<text::TokenId> own = models::padding_token(*files.tokenizer);
  return own ? own : models::end_marker(*files.tokenizer);
}

}  // namespace

Classifier::Classifier(const Context& context, const ModelFolder& files, ModelSource& source,
                       bool must_be_trained)
    : Network(context, for_classifier(files), pooler_family(files), source),
      must_be_trained_(must_be_trained) {
  const bool is_encoder = model<models::Encoder>() != nullptr;
  if (is_encoder && tokenizer().framing().before.empty()) {
    throw InputError(
        "{}: the tokenizer puts no token before a text, and a classifier reads that one",
        files.is_pretrained() ? files.key : "data.tokenizer");
  }
  const Json found = comm::json_from_root(context.ranks, [&] {
    const auto head =
        files.has_weights ? find_head(files, backbone_->classifier().output) : std::nullopt;
    return head ? Json::array({Json(head->names), head->is_regression, head->is_multi}) : Json();
  });
  if (!found.is_null()) head_ = StoredHead{found[0], found[1], found[2]};
  if (must_be_trained && !head_) {
    throw InputError(
        "{}: this needs a trained classifier, such as a run's model/ folder, and "
        "\"{}\" has no classification head; its architectures are {}",
        files.key, source.pretrained, to_line(files.stored.value("architectures", Json::array())));
  }
  if (model<models::CausalDecoder>()) padding_ = padding_of(files, head_.has_value());
}

std::vector<std::size_t> Classifier::head_rows(const Problem& problem) const {
  const Labels& labels = problem.labels;
  if (!head_) return {};
  const std::optional<HeadMatch> match = match_head(*head_, labels, problem.head_order);
  const std::string comparison = fmt::format("{}: it predicts {}, and a label here is {}",
                                             files().key, head_->describe(), labels.expectation());
  if (!match && must_be_trained_) throw InputError("{}", comparison);
  if (!match) {
    log::warn("{}; its output layer is replaced", comparison);
    return {};
  }
  if (match->needs_order && must_be_trained_) throw InputError("{}; {}", comparison, kOrderAdvice);
  if (match->is_guess) log::info("{}; they are taken to be in the same order", comparison);
  return match->rows;
}

std::int64_t Classifier::longest_input(std::int64_t wanted) const {
  const text::Framing& framing = tokenizer().framing();
  const std::int64_t longest = std::min(wanted, longest_sequence());
  const std::int64_t special =
      std::ssize(framing.before) + std::ssize(framing.between) + std::ssize(framing.after);
  if (longest <= special) {
    throw InputError("{}: {} tokens leave no room for text beside {} special ones",
                     longest < wanted ? files().key : "data.max_length", longest, special);
  }
  if (longest < wanted)
    log::warn("{} has positions for {} tokens, so texts are cut to that", files().key, longest);
  return longest;
}

void Classifier::describe(const fs::path& folder, const Labels& labels, Json config) const {
  std::vector<std::string> names = labels.number_names();
  for (const Class& one : labels.classes()) names.push_back(one.name);
  if (names.empty()) names = {"LABEL_0"};
  const char* of_classes =
      labels.is_multi() ? "multi_label_classification" : "single_label_classification";
  config.update({{"architectures", Json::array({backbone_->classifier().architecture})},
                 {"problem_type", labels.is_number() ? "regression" : of_classes}});
  config.update(label_config(names));
  Json tokenizer_config = Json::object();
  if (padding_) config["pad_token_id"] = *padding_;
  // Naming an ordinary token would make it special, and so change how texts are cut.
  if (padding_ && tokenizer().is_special(*padding_))
    tokenizer_config["pad_token"] = tokenizer().token(*padding_);
  Network::describe(folder, config, tokenizer_config);
}

void Classifier::load(const Context& context, std::int64_t outputs,
                      const std::vector<std::size_t>& rows) {
  if (whole_) return;
  whole_ = std::make_unique<models::Classifier>(parameters(), backbone_, outputs, padding_);
  const models::ClassifierSpec spec = backbone_->classifier();
  set_weights(context, [&](const nn::WeightFiles& weights, auto head) {
    // A BERT or a ModernBERT that is no classifier has the layer before the output too.
    const bool has_hidden =
        head_ ||
        weights.contains((spec.hidden.empty() ? spec.transform.dense : spec.hidden) + ".weight");
    std::vector<std::string> drawn;
    for (const nn::NamedTensor& tensor : head) {
      const bool is_hidden = !tensor.name.starts_with(spec.output + ".");
      if (is_hidden && has_hidden) {
        weights.read(tensor.name, tensor.values);
      } else if (!is_hidden && head_ && !rows.empty()) {
        read_rows(weights, tensor, head_->names.size(), rows);
      } else {
        nn::initialise(tensor, context.weights_key());
        drawn.push_back(tensor.name);
      }
    }
    if (!drawn.empty()) log::info("new weights, to be trained: {}", join(drawn, ", "));
  });
}

nn::Input Classifier::collate(const Examples& examples, const data::Indices& batch,
                              const train::EpochKey& key) const {
  const auto packed = std::make_shared<data::Packed>();
  models::Tokens tokens{packed};
  for (const std::int64_t example : batch) {
    text::TokenIds ids = examples.ids(example);
    // A tokenizer that does not frame its texts makes nothing of an empty one.
    if (ids.empty()) ids.push_back(padding_.value_or(models::end_marker(tokenizer()).value_or(0)));
    packed->append(ids, train::key_of(key, example));
    tokens.segments.resize(tokens.segments.size() + examples.facts(example).first_segment, 0);
    tokens.segments.resize(packed->tokens(), 1);
  }
  return whole_->collate(tokens);
}

}  // namespace nlptrain::tasks::classification
