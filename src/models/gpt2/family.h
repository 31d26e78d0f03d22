#pragma once

#include "nlptrain/models/registry.h"

namespace nlptrain::models::gpt2 {

/// GPT-2.
Family family();

}  // namespace nlptrain::models::gpt2
