#pragma once

#include "nlptrain/models/registry.h"

namespace nlptrain::models::llama {

/// Llama, Mistral, Qwen2 and Qwen3.
Family family();

}  // namespace nlptrain::models::llama
