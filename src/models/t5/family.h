#pragma once

#include "nlptrain/models/registry.h"

namespace nlptrain::models::t5 {

/// The encoder and decoder of Raffel et al. (2020), Flan-T5 included.
Family family();

}  // namespace nlptrain::models::t5
