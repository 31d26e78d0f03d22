#include "network.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/models/flops.h"
#include "nlptrain/weights/model_format.h"

namespace nlptrain::tasks::classification {
namespace {

constexpr std::string_view kClassSuffix = "ForSequenceClassification";

// A tagger's or a multiple-choice model's output layer has the same name as a classifier's.
std::optional<StoredHead> find_head(const Blueprint& blueprint) {
  const std::string architectures = to_line(blueprint.stored.value("architectures", Json()));
  const std::string name =
      models::Classifier::head_names(blueprint.encoder.family).output + ".weight";
  const nn::WeightFiles weights(blueprint.folder);
  const bool is_declared = architectures.find(kClassSuffix) != std::string::npos;
  if (!is_declared && (architectures != "null" || !weights.contains(name))) return std::nullopt;
  const std::vector<std::int64_t> shape = weights.shape(name);
  if (shape.size() != 2 || shape.front() == 0)
    throw InputError("{}: the tensor {} is not a matrix", blueprint.folder.string(), name);
  return StoredHead::from_config(blueprint.stored, shape.front(), blueprint.config_file());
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

void load_weights(const nn::Parameters& parameters, const ClassifierFiles& files,
                  const NetworkPlan& plan, RandomKey key) {
  const models::BertConfig& encoder = files.blueprint.encoder;
  const nn::WeightFiles weights(files.blueprint.folder);
  models::Bert::load(parameters, weights, encoder.positions);
  const auto names = models::Classifier::head_names(encoder.family);
  // A bare BERT has a pooler too, without the prefix.
  const std::string bare_hidden = replace_all(names.hidden, "bert.", "");
  const bool is_bare = !files.head && weights.contains(bare_hidden + ".weight");
  const bool has_hidden = files.head || is_bare || weights.contains(names.hidden + ".weight");

  std::vector<std::string> drawn;
  for (const nn::NamedTensor& tensor : parameters.tensors()) {
    if (models::Bert::owns(tensor)) continue;
    const bool is_hidden = tensor.name.starts_with(names.hidden + ".");
    if (is_hidden && has_hidden) {
      weights.read(is_bare ? replace_all(tensor.name, "bert.", "") : tensor.name, tensor.values);
    } else if (!is_hidden && files.head && !plan.head_rows.empty()) {
      read_rows(weights, tensor, files.head->names.size(), plan.head_rows);
    } else {
      nn::initialise(tensor, key);
      drawn.push_back(tensor.name);
    }
  }
  if (!drawn.empty()) log::info("new weights, to be trained: {}", join(drawn, ", "));
}

}  // namespace

ClassifierFiles ClassifierFiles::open(const Context& context, ModelSource& source,
                                      const std::string& key, bool must_be_trained) {
  ClassifierFiles files{.blueprint = read_blueprint(context, source, key)};
  const bool from_scratch = !files.blueprint.is_pretrained();
  if (files.blueprint.tokenizer->framing().before.empty()) {
    throw InputError(
        "{}: the tokenizer puts no token before a text, and a classifier reads that one",
        from_scratch ? "data.tokenizer" : key);
  }
  const Json found = comm::json_from_root(context.ranks, [&] {
    const auto head = files.blueprint.has_weights ? find_head(files.blueprint) : std::nullopt;
    return head ? Json::array({Json(head->names), head->is_regression}) : Json();
  });
  if (!found.is_null()) files.head = StoredHead{found[0], found[1]};
  if (must_be_trained && !files.head) {
    throw InputError(
        "{}: this needs a trained classifier, such as a run's model/ folder, and "
        "\"{}\" has no classification head; its architectures are {}",
        key, source.pretrained,
        to_line(files.blueprint.stored.value("architectures", Json::array())));
  }
  return files;
}

std::vector<std::size_t> ClassifierFiles::head_rows(const Problem& problem,
                                                    bool must_be_trained) const {
  const Labels& labels = problem.labels;
  if (!head) return {};
  const std::optional<HeadMatch> match = match_head(*head, labels, problem.head_order);
  const std::string comparison = fmt::format("{}: it predicts {}, and a label here is {}",
                                             blueprint.key, head->describe(), labels.expectation());
  if (!match && must_be_trained) throw InputError("{}", comparison);
  if (!match) {
    log::warn("{}; its output layer is replaced", comparison);
    return {};
  }
  if (match->needs_order && must_be_trained) throw InputError("{}; {}", comparison, kOrderAdvice);
  if (match->is_guess) log::info("{}; they are taken to be in the same order", comparison);
  return match->rows;
}

std::int64_t ClassifierFiles::longest_input(std::int64_t wanted) const {
  const text::Framing& framing = blueprint.tokenizer->framing();
  const std::int64_t longest = std::min(wanted, blueprint.encoder.longest_sequence());
  const std::int64_t special =
      std::ssize(framing.before) + std::ssize(framing.between) + std::ssize(framing.after);
  if (longest <= special) {
    throw InputError("{}: {} tokens leave no room for text beside {} special ones",
                     longest < wanted ? blueprint.key : "data.max_length", longest, special);
  }
  if (longest < wanted)
    log::warn("{} has positions for {} tokens, so texts are cut to that", blueprint.key, longest);
  return longest;
}

void ClassifierFiles::describe(const fs::path& folder, const Labels& labels) const {
  const models::BertConfig& encoder = blueprint.encoder;
  Json by_id = Json::object();
  Json by_name = Json::object();
  for (std::size_t i = 0; i < labels.outputs(); ++i) {
    const std::string name = labels.is_number() ? "LABEL_0" : labels.classes()[i].name;
    by_id[std::to_string(i)] = name;
    by_name[name] = i;
  }
  Json config = models::to_json(encoder);
  config.update(
      {{"architectures", Json::array({models::class_prefix(encoder).append(kClassSuffix)})},
       {"problem_type", labels.is_number() ? "regression" : "single_label_classification"},
       {"id2label", by_id},
       {"label2id", by_name}});
  weights::write_model_config(folder, config);

  blueprint.tokenizer->save(folder, tokenizer_settings_for(encoder, *blueprint.tokenizer));
}

Network::Network(const Context& context, const ClassifierFiles& files, const NetworkPlan& plan)
    : encoder_(files.blueprint.encoder),
      plan_(plan),
      model_(parameters_, encoder_, plan.outputs, plan.freeze_encoder) {
  set_weights(context, files.blueprint, parameters_,
              [&] { load_weights(parameters_, files, plan, context.weights_key()); });
}

std::int64_t Network::flops(std::int64_t tokens) const {
  return models::classifier_flops(encoder_, plan_.freeze_encoder, plan_.outputs, tokens);
}

at::Tensor Network::logits(const Examples& examples, const data::Indices& batch,
                           const train::LossRequest& request) const {
  const auto packed = std::make_shared<data::Packed>();
  std::vector<std::int64_t> segments;
  for (const std::int64_t example : batch) {
    packed->append(examples.ids(example), request.key_of(example));
    segments.resize(segments.size() + examples.facts(example).first_segment, 0);
    segments.resize(packed->tokens(), encoder_.segments > 1 ? 1 : 0);
  }
  return model_(packed, segments);
}

}  // namespace nlptrain::tasks::classification
