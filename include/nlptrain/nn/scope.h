#pragma once

#include <string>
#include <vector>

#include "nlptrain/nn/linear.h"
#include "nlptrain/nn/parameters.h"

namespace nlptrain::nn {

/// Declares parameters under a common prefix, with BERT's initial values.
class Scope {
 public:
  static constexpr float kUsualDeviation = 0.02F;

  Scope(Parameters& parameters, std::string prefix, Role role)
      : parameters_(&parameters), prefix_(std::move(prefix)), role_(role) {}

  [[nodiscard]] Scope within(const std::string& name) const {
    Scope inner = *this;
    inner.prefix_ += name + ".";
    return inner;
  }
  /// Like `within`, for one layer of a stack, whose matrices may be sharded. Layers are declared
  /// one after another.
  [[nodiscard]] Scope layer(const std::string& name) const {
    Scope inner = within(name);
    inner.layer_ = parameters_->declare_layer(inner.prefix_);
    return inner;
  }

  /// The same scope, with another deviation for the initial values of matrices.
  [[nodiscard]] Scope with_deviation(float deviation) const {
    Scope changed = *this;
    changed.deviation_ = deviation;
    return changed;
  }

  [[nodiscard]] at::Tensor matrix(const std::string& name, std::int64_t rows,
                                  std::int64_t columns) const;
  [[nodiscard]] at::Tensor zeros(const std::string& name, std::int64_t size) const;
  /// Several names make one layer of as many, side by side, each with `outputs` outputs.
  [[nodiscard]] Linear linear(const std::vector<std::string>& names, std::int64_t inputs,
                              std::int64_t outputs) const;
  /// Likewise, with no bias. `first_scale` is as in a ParameterSpec.
  [[nodiscard]] Linear projection(const std::vector<std::string>& names, std::int64_t inputs,
                                  std::int64_t outputs, float first_scale = 1) const;
  struct Part {
    std::string name;
    std::int64_t outputs = 0;
  };
  /// Likewise, of parts that differ in size.
  [[nodiscard]] Linear joint(const std::vector<Part>& parts, std::int64_t inputs, bool has_bias,
                             float first_scale = 1) const;
  /// A layer whose weight is stored as [inputs, outputs], as GPT-2's are.
  [[nodiscard]] Linear transposed_linear(const std::string& name, std::int64_t inputs,
                                         std::int64_t outputs) const;
  /// Outputs [first, first + count) of a layer, as a layer.
  [[nodiscard]] Linear part_of(const Linear& layer, std::int64_t first, std::int64_t count) const;
  [[nodiscard]] ops::Norm norm(const std::string& name, std::int64_t width, double epsilon,
                               bool has_shift = true) const;
  [[nodiscard]] ops::Norm rms_norm(const std::string& name, std::int64_t width,
                                   double epsilon) const;

  /// Frozen parts run without dropout, unless they have adapters.
  [[nodiscard]] DropoutSite dropout(const std::string& name, double rate) const;

 private:
  [[nodiscard]] bool is_adapted_base() const;
  [[nodiscard]] Linear with_adapter(Linear layer, const std::vector<Part>& parts,
                                    std::int64_t inputs, bool is_transposed) const;
  [[nodiscard]] at::Tensor declare(ParameterSpec spec) const;

  Parameters* parameters_;
  std::string prefix_;
  std::optional<std::size_t> layer_;
  Role role_;
  float deviation_ = kUsualDeviation;
};

}  // namespace nlptrain::nn
