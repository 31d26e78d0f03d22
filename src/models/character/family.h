#pragma once

#include "nlptrain/models/registry.h"

namespace nlptrain::models::character {

/// GPT-2's layers on words that are embedded from their characters.
Family family();

}  // namespace nlptrain::models::character
