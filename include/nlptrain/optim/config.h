#pragma once

#include <cstdint>

namespace nlptrain::optim {

enum class Method : std::uint8_t { kAdamW, kAdafactor, kMuon };

struct Config {
  Method method = Method::kAdamW;
  double beta1 = 0.9;  ///< This and the next two are AdamW's, also beside Muon.
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;  ///< Of matrices only: biases and norms do not decay.
  double clip_norm = 0;     ///< Of all gradients together; 0 for no clipping.
};

}  // namespace nlptrain::optim
