#pragma once

#include "nlptrain/models/registry.h"

namespace nlptrain::models::bert {

/// BERT, DistilBERT, RoBERTa and XLM-RoBERTa.
Family family();

}  // namespace nlptrain::models::bert
