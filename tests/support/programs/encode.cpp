// Runs a model on given ids, so that the reference tests can compare an encoder's states and a
// decoder's logits with those of transformers.
// Usage: nlptrain-encode MODEL_DIR IN.json OUT.safetensors

#include <ATen/core/grad_mode.h>

#include <iostream>

#include "nlptrain/core/error.h"
#include "nlptrain/models/language_model.h"
#include "nlptrain/models/registry.h"
#include "nlptrain/ops/runtime.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/text/wordpiece.h"

namespace nlptrain {
namespace {

data::PackedPtr packed(const Json& sequences) {
  const auto batch = std::make_shared<data::Packed>();
  for (const Json& ids : sequences) batch->append(ids.get<std::vector<std::int32_t>>());
  return batch;
}

at::Tensor run_model(const fs::path& folder, const Json& input) {
  // The input is ids, so any tokenizer serves.
  const text::WordPieceDefinition words{.tokens = {"[UNK]", "[CLS]", "[SEP]"}};
  models::Blueprint blueprint{.folder = folder,
                              .stored = read_json_object(folder / "config.json"),
                              .tokenizer = std::make_shared<text::WordPiece>(words),
                              .least_length = input.value("max_length", 0)};
  const models::Family* family = models::find_family(blueprint.stored);
  if (family == nullptr) throw Error("{}: an unknown model_type", blueprint.config_file());
  if (family->inspect_weights != nullptr)
    blueprint.stored.update(family->inspect_weights(blueprint));
  nn::Parameters parameters;
  models::Choices choices;
  const std::shared_ptr<const models::Model> model = family->make(parameters, blueprint, choices);
  std::optional<models::LanguageModel> causal;
  if (const auto decoder = std::dynamic_pointer_cast<const models::CausalDecoder>(model))
    causal.emplace(parameters, decoder);
  parameters.allocate();
  const nn::WeightFiles files(folder);
  for (const nn::NamedTensor& tensor : parameters.tensors()) model->read(files, tensor);

  models::Tokens tokens{packed(input.at("ids"))};
  for (const Json& row : input.value("segments", Json::array()))
    tokens.segments.insert(tokens.segments.end(), row.begin(), row.end());
  const nn::Input sources = model->collate(tokens);
  if (causal) return causal->output()((*causal)(sources));
  if (const auto* encoder = dynamic_cast<const models::Encoder*>(model.get()))
    return (*encoder)(sources);
  const auto& writer = dynamic_cast<const models::Seq2Seq&>(*model);
  return writer.output()(
      writer.decode(nn::Input::of(packed(input.at("targets"))), writer.memory_of(sources)));
}

void encode(const fs::path& folder, const Json& input, const fs::path& output) {
  ops::start_runtime(1, ops::Precision::kFloat32);
  const at::NoGradGuard no_gradients;
  const at::Tensor result = run_model(folder, input);
  weights::write_safetensors(output,
                             {{input.contains("targets") ? "logits" : "hidden",
                               result.sizes().vec(), ops::floats_of(result)}},
                             {});
}

}  // namespace
}  // namespace nlptrain

int main(int count, char** words) {
  try {
    if (count != 4)
      throw nlptrain::Error("usage: nlptrain-encode MODEL_DIR IN.json OUT.safetensors");
    nlptrain::encode(words[1], nlptrain::read_json_object(words[2]), words[3]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
