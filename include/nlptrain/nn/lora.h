#pragma once

#include <ATen/core/Tensor.h>

#include <map>

#include "nlptrain/nn/lora_config.h"

namespace nlptrain::nn {

/// After a projection's name, as PEFT calls its two matrices.
inline constexpr const char* kLoraDown = ".lora_A.weight";
inline constexpr const char* kLoraUp = ".lora_B.weight";

/// The adapters of a model whose base is frozen.
struct Lora {
  struct Projection {
    bool is_adapted = false;
    bool is_transposed = false;  ///< Its weight is stored as [inputs, outputs].
  };

  LoraConfig config;
  std::string base_model;  ///< The name or path under which it can be found again.
  at::ScalarType base_type = at::kFloat;
  /// While this holds, all that is declared is frozen, and projections in layers get adapters.
  bool is_declaring_base = true;
  std::map<std::string, Projection> projections;  ///< All in the layers.

  [[nodiscard]] double scale() const;
  [[nodiscard]] bool is_target(const std::string& projection) const;
  /// An InputError if a target matched no projection.
  void require_targets() const;
};

/// Whether `target` is the module's name, or its last parts.
inline bool names_module(const std::string& target, const std::string& module) {
  return module == target || module.ends_with("." + target);
}

inline bool is_adapter_tensor(const std::string& name) {
  return name.ends_with(kLoraDown) || name.ends_with(kLoraUp);
}

}  // namespace nlptrain::nn
