// Runs BERT on given ids, so that the reference tests can compare its states with transformers'.
// Usage: nlptrain-encode MODEL_DIR IN.json OUT.safetensors

#include <ATen/core/grad_mode.h>

#include <iostream>

#include "nlptrain/core/error.h"
#include "nlptrain/models/bert.h"
#include "nlptrain/ops/runtime.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain {
namespace {

void encode(const fs::path& folder, const Json& input, const fs::path& output) {
  models::BertConfig config =
      models::parse_bert_config(read_json_object(folder / "config.json"), "config.json");
  const std::int64_t stored_positions = config.positions;
  config.positions = std::max(stored_positions, input.at("max_length").get<std::int64_t>());
  ops::start_runtime(1, ops::Precision::kFloat32);
  nn::Parameters parameters;
  const models::Bert bert(parameters, config, {});
  parameters.allocate();
  models::Bert::load(parameters, nn::WeightFiles(folder), stored_positions);

  const auto batch = std::make_shared<data::Packed>();
  for (const Json& ids : input.at("ids")) batch->append(ids.get<std::vector<std::int32_t>>());
  std::vector<std::int64_t> segments;
  for (const Json& row : input.at("segments"))
    segments.insert(segments.end(), row.begin(), row.end());
  const at::NoGradGuard no_gradients;
  const at::Tensor hidden = bert(batch, segments);
  io::write_safetensors(output, {{"hidden", hidden.sizes().vec(), ops::floats_of(hidden)}}, {});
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
