#pragma once

#include "model_folder.h"
#include "nlptrain/nn/lora.h"

namespace nlptrain::tasks {

/// The adapter in the model's folder, or else new ones if training asks for them. Collective.
std::optional<nn::Lora> settle_adapters(const Context& context, const ModelFolder& files,
                                        const nn::LoraConfig& asked);

}  // namespace nlptrain::tasks
