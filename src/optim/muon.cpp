// Muon (Jordan et al. 2024) for the layers' matrices, and AdamW for all else. It is
// `torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`, so that both take one learning rate.

#include <cmath>
#include <cstddef>
#include <map>

#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/optim/update_rule.h"

namespace nlptrain::optim {
namespace {

constexpr double kMomentum = 0.95;

// Newton-Schulz iterations, which bring all singular values near 1.
at::Tensor orthogonalised(const at::Tensor& matrix) {
  constexpr int kIterations = 5;
  constexpr double kLinear = 3.4445;
  constexpr double kCubic = -4.7750;
  constexpr double kQuintic = 2.0315;
  constexpr double kLeastNorm = 1e-7;
  const auto times = [](const at::Tensor& left, const at::Tensor& right) {
    return left.is_cpu() ? ops::product(left, right) : left.mm(right);
  };
  const bool is_tall = matrix.size(0) > matrix.size(1);
  at::Tensor x = (is_tall ? matrix.t() : matrix).div(matrix.norm().clamp_min(kLeastNorm));
  if (!x.is_cpu()) x = x.to(ops::gpu::activation_type());
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const at::Tensor gram = times(x, x.t());
    x = times(times(gram, gram).mul_(kQuintic).add_(gram, kCubic), x).add_(x, kLinear);
  }
  return is_tall ? x.t() : x;
}

// A rank keeps the momentum of its own shards. Each matrix's update is gathered, orthogonalised by
// one rank, and sent back as a sum to which the others add zeros, so the rank count changes no bit.
class Muon final : public UpdateRule {
 public:
  Muon(const Shards& shards, const Config& config)
      : shards_(shards),
        weight_decay_(config.weight_decay),
        adamw_(make_adamw(shards, config,
                          [](const nn::NamedTensor& one) { return !one.is_layer_matrix; })) {
    int count = 0;
    for (const nn::NamedTensor& tensor : parameters_.tensors()) {
      if (!tensor.offset || !tensor.is_layer_matrix) continue;
      const nn::Layer* layer = parameters_.sharded_layer(tensor);
      const parallel::Stretch stretch{*tensor.offset, tensor.values.numel()};
      const at::Tensor momenta = adamw_->moment_of(Moment::kFirst, tensor).buffer;
      Matrix matrix{.tensor = &tensor,
                    .begin = stretch.begin - (layer != nullptr ? layer->begin : 0),
                    .is_own = count++ % shards.count == shards.rank,
                    .slices = shards.own(stretch, parallel::Partition::Buffer::kFlat)};
      for (const parallel::Slice& slice : shards.own(stretch, parallel::Partition::Buffer::kOwned))
        matrix.momenta.push_back(momenta.narrow(0, slice.held, slice.size));
      by_layer_[layer].push_back(std::move(matrix));
    }
  }

  // The verdict decides by a factor of 0 or 1, so that the host need not wait for it.
  void update(const at::Tensor& verdict, const kernels::GroupRates& rates) override {
    adamw_->update(verdict, rates);
    static_assert(kernels::Outcome::kApplied == kernels::Outcome());
    const at::Tensor applies = verdict[offsetof(kernels::Verdict, outcome)].eq(0).to(at::kFloat);
    const at::Tensor scale =
        verdict.view(at::kDouble)[offsetof(kernels::Verdict, gradient_scale) / sizeof(double)].to(
            at::kFloat);
    for (const auto& [layer, matrices] : by_layer_) {
      for (const Matrix& matrix : matrices)
        look_ahead(matrix, scale.mul(applies), applies.mul(1 - kMomentum));
      layer != nullptr ? orthogonalise_layer(*layer, matrices) : orthogonalise_all(matrices);
      for (const Matrix& matrix : matrices) apply(matrix, applies.mul(rates[matrix.tensor->group]));
    }
  }

  [[nodiscard]] std::string name_of(Moment moment) const override {
    return adamw_->name_of(moment);
  }

  [[nodiscard]] parallel::Spread moment_of(Moment moment,
                                           const nn::NamedTensor& tensor) const override {
    return tensor.is_layer_matrix && moment == Moment::kSecond ? parallel::Spread()
                                                               : adamw_->moment_of(moment, tensor);
  }

 private:
  struct Matrix {
    const nn::NamedTensor* tensor = nullptr;
    std::int64_t begin = 0;  // Where it is gathered.
    bool is_own = false;     // To orthogonalise.
    std::vector<parallel::Slice> slices;
    std::vector<at::Tensor> momenta;  // Of those.
  };

  static at::Tensor part_of(const at::Tensor& flat, const parallel::Slice& slice) {
    return flat.narrow(0, slice.held, slice.size);
  }

  // Replaces the gradient by Nesterov's update. No call both multiplies and adds, which could round
  // otherwise at the end of a slice than within one.
  void look_ahead(const Matrix& matrix, const at::Tensor& scale, const at::Tensor& weight) const {
    for (std::size_t i = 0; i < matrix.slices.size(); ++i) {
      const at::Tensor& momentum = matrix.momenta[i];
      const at::Tensor gradient = part_of(parameters_.gradients(), matrix.slices[i]);
      gradient.nan_to_num_(0, 0, 0).mul_(scale);
      momentum.add_(gradient.sub(momentum).mul_(weight));
      gradient.mul_(1 - kMomentum).add_(momentum.mul(kMomentum));
    }
  }

  static void orthogonalise_own(const at::Tensor& gathered, const std::vector<Matrix>& matrices) {
    for (const Matrix& matrix : matrices) {
      const at::Tensor& shaped = matrix.tensor->values;
      const at::Tensor whole =
          gathered.narrow(0, matrix.begin, shaped.numel()).view(shaped.sizes());
      matrix.is_own ? whole.copy_(orthogonalised(whole)) : whole.zero_();
    }
  }

  void orthogonalise_all(const std::vector<Matrix>& matrices) const {
    const parallel::Buckets& buckets = shards_.partition.buckets();
    buckets.all_gather(parameters_.gradients(), *shards_.collectives);
    orthogonalise_own(parameters_.gradients(), matrices);
    parallel::Reduction(buckets, parameters_.gradients(), *shards_.collectives).finish();
  }

  void orthogonalise_layer(const nn::Layer& layer, const std::vector<Matrix>& matrices) const {
    shards_.gather_gradients(layer);
    orthogonalise_own(layer.whole_gradients, matrices);
    shards_.collectives->add_shards(layer.whole_gradients, layer.shard_gradients.zero_(),
                                    /*in_order=*/false);
    shards_.collectives->join();
  }

  void apply(const Matrix& matrix, const at::Tensor& rate) const {
    // An orthogonal update then has about the root mean square of AdamW's.
    const double factor = 0.2 * std::sqrt(std::ranges::max(matrix.tensor->values.sizes()));
    const at::Tensor kept = rate.mul(-weight_decay_).add(1);
    const at::Tensor step = rate.mul(-factor);
    for (const parallel::Slice& slice : matrix.slices) {
      part_of(parameters_.values(), slice)
          .mul_(kept)
          .add_(part_of(parameters_.gradients(), slice).mul_(step));
    }
  }

  const Shards& shards_;
  const nn::Parameters& parameters_ = shards_.parameters;
  double weight_decay_;
  std::unique_ptr<UpdateRule> adamw_;
  std::map<const nn::Layer*, std::vector<Matrix>> by_layer_;  // Null for all, if none is sharded.
};

}  // namespace

std::unique_ptr<UpdateRule> make_muon(const Shards& shards, const Config& config) {
  return std::make_unique<Muon>(shards, config);
}

}  // namespace nlptrain::optim
