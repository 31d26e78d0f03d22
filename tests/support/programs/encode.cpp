// Runs a model on given ids, so that the reference tests can compare BERT's states and T5's logits
// with those of transformers.
// Usage: nlptrain-encode MODEL_DIR IN.json OUT.safetensors

#include <ATen/core/grad_mode.h>

#include <iostream>

#include "nlptrain/core/error.h"
#include "nlptrain/models/bert.h"
#include "nlptrain/models/t5.h"
#include "nlptrain/ops/runtime.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain {
namespace {

data::PackedPtr packed(const Json& sequences) {
  const auto batch = std::make_shared<data::Packed>();
  for (const Json& ids : sequences) batch->append(ids.get<std::vector<std::int32_t>>());
  return batch;
}

at::Tensor t5_logits(const fs::path& folder, const Json& input) {
  const nn::WeightFiles files(folder);
  models::T5Config config =
      models::parse_t5_config(read_json_object(folder / "config.json"), "config.json");
  config.tied = config.tied && !models::T5::has_own_output(files, config);
  nn::Parameters parameters;
  const models::T5 t5(parameters, config);
  parameters.allocate();
  models::T5::load(parameters, files);
  return t5.output()(t5.decode(packed(input.at("ids")), packed(input.at("targets"))));
}

at::Tensor bert_states(const fs::path& folder, const Json& input) {
  models::BertConfig config =
      models::parse_bert_config(read_json_object(folder / "config.json"), "config.json");
  const std::int64_t stored_positions = config.positions;
  config.positions = std::max(stored_positions, input.at("max_length").get<std::int64_t>());
  nn::Parameters parameters;
  const models::Bert bert(parameters, config, {});
  parameters.allocate();
  models::Bert::load(parameters, nn::WeightFiles(folder), stored_positions);

  std::vector<std::int64_t> segments;
  for (const Json& row : input.at("segments"))
    segments.insert(segments.end(), row.begin(), row.end());
  return bert(packed(input.at("ids")), segments);
}

void encode(const fs::path& folder, const Json& input, const fs::path& output) {
  ops::start_runtime(1, ops::Precision::kFloat32);
  const at::NoGradGuard no_gradients;
  const bool is_t5 = input.contains("targets");
  const at::Tensor result = (is_t5 ? t5_logits : bert_states)(folder, input);
  weights::write_safetensors(
      output, {{is_t5 ? "logits" : "hidden", result.sizes().vec(), ops::floats_of(result)}}, {});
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
