#pragma once

#include "nlptrain/core/json.h"
#include "nlptrain/nn/weight_files.h"

namespace nlptrain::nn {

/// Of the adapter in the folder. What would not run as in PEFT is an InputError.
Lora read_adapter(const fs::path& folder, const WeightFiles& files);

/// An InputError if the adapter has a tensor that the model lacks, or, in training, one that
/// replaces a frozen weight.
void require_whole_adapter(const WeightFiles& files, const Parameters& parameters,
                           bool is_training);

/// Writes the trained tensors as PEFT does. `model_config` is that of the merged model.
void save_adapter(const Parameters& parameters, const WeightSource& source,
                  const Json& model_config, const fs::path& folder, weights::Metadata metadata);

}  // namespace nlptrain::nn
