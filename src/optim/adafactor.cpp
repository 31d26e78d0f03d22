#include "nlptrain/kernels/adafactor.h"

#include <algorithm>
#include <functional>

#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/optim/update_rule.h"

namespace nlptrain::optim {
namespace {

using kernels::FactoredPiece;
using kernels::FactoredTensor;

std::int64_t rows_of(const nn::NamedTensor& tensor) {
  return tensor.values.numel() / tensor.values.size(-1);
}

// The trained tensors, and this rank's shards of them cut into pieces.
struct Layout {
  explicit Layout(const Shards& shards) {
    const std::vector<parallel::Stretch> own = shards.buckets.shards_of(shards.rank);
    for (const nn::NamedTensor& tensor : shards.parameters.tensors()) {
      if (!tensor.offset) continue;
      const std::int64_t offset = *tensor.offset;
      tensors.push_back(
          {rows_of(tensor), tensor.values.size(-1), factors, tensor.group, tensor.decays()});
      factors += tensors.back().rows + tensors.back().columns;
      for (const auto& [begin, size] : own) {
        cut_last_tensor(offset, std::max<std::int64_t>(begin - offset, 0),
                        std::min(begin + size - offset, tensor.values.numel()));
      }
    }
  }

  // Elements [begin, end) of it. A shard may start and stop inside a row.
  void cut_last_tensor(std::int64_t offset, std::int64_t begin, std::int64_t end) {
    constexpr std::int64_t kMostRows = 64;
    const FactoredTensor& tensor = tensors.back();
    while (begin < end) {
      const std::int64_t column = begin % tensor.columns;
      const std::int64_t whole_rows = column == 0 ? (end - begin) / tensor.columns : 0;
      const FactoredPiece piece{.begin = offset + begin,
                                .rows = std::clamp<std::int64_t>(whole_rows, 1, kMostRows),
                                .columns = std::min(tensor.columns - column, end - begin),
                                .tensor = std::ssize(tensors) - 1,
                                .row_factor = tensor.first_factor + begin / tensor.columns,
                                .column_factor = tensor.first_factor + tensor.rows + column,
                                .first_sum = std::ssize(factor_of_sum)};
      for (std::int64_t i = 0; i < piece.rows; ++i) factor_of_sum.push_back(piece.row_factor + i);
      for (std::int64_t i = 0; i < piece.columns; ++i)
        factor_of_sum.push_back(piece.column_factor + i);
      pieces.push_back(piece);
      tensor_of_piece.push_back(piece.tensor);
      begin += piece.rows * piece.columns;
    }
  }

  std::vector<FactoredTensor> tensors;
  std::vector<FactoredPiece> pieces;
  std::vector<std::int64_t> factor_of_sum;
  std::vector<std::int64_t> tensor_of_piece;
  std::int64_t factors = 0;
};

// Numbers from each rank's pieces, added up by where they belong.
class Totals {
 public:
  Totals(const Shards& shards, const std::vector<std::int64_t>& places, std::int64_t size)
      : collectives_(*shards.collectives),
        places_(ops::index_tensor(places, shards.parameters.values())),
        parts_(shards.parameters.values().new_zeros({std::ssize(places)})),
        totals_(parts_.new_zeros({nn::Parameters::aligned_size(size, shards.count)})) {}

  [[nodiscard]] float* parts() const { return parts_.data_ptr<float>(); }
  [[nodiscard]] float* totals() const { return totals_.data_ptr<float>(); }

  // Every rank gets the same bytes. Collective.
  void add_up() {
    totals_.zero_().index_add_(0, places_, parts_);
    collectives_.reduce_scatter(totals_);
    collectives_.join();
    collectives_.all_gather(totals_);
    collectives_.join();
  }

 private:
  ops::Collectives& collectives_;
  at::Tensor places_;
  at::Tensor parts_;
  at::Tensor totals_;
};

// In the place of a GPU's block of threads.
struct OneThread {
  static int thread() { return 0; }
  static int threads() { return 1; }
  static float sum(float value) { return value; }
};

// Means are of whole rows and columns, wherever shards cut them, so the rank count changes only
// the rounding. The moments are small, and every rank keeps them all.
class Adafactor final : public UpdateRule {
 public:
  Adafactor(const Shards& shards, const Config& config, const Layout& layout)
      : parameters_(shards.parameters),
        weight_decay_(config.weight_decay),
        tensor_count_(std::ssize(layout.tensors)),
        piece_count_(std::ssize(layout.pieces)),
        tensors_(ops::upload_bytes(std::as_bytes(std::span(layout.tensors)), parameters_.device())),
        pieces_(ops::upload_bytes(std::as_bytes(std::span(layout.pieces)), parameters_.device())),
        moments_(parameters_.values().new_zeros({layout.factors})),
        factors_(shards, layout.factor_of_sum, layout.factors),
        update_squares_(shards, layout.tensor_of_piece, tensor_count_) {}

  void update(const kernels::Verdict* verdict, const kernels::GroupRates& rates) override {
    using enum kernels::AdafactorPass::Kind;
    const auto* tensors = static_cast<const FactoredTensor*>(tensors_.data_ptr());
    const auto pass = [&](kernels::AdafactorPass::Kind kind, float* sums) {
      run({.kind = kind,
           .verdict = verdict,
           .tensors = tensors,
           .pieces = static_cast<const FactoredPiece*>(pieces_.data_ptr()),
           .values = parameters_.values().data_ptr<float>(),
           .gradients = parameters_.gradients().data_ptr<float>(),
           .factors = factors_.totals(),
           .sums = sums,
           .rates = rates,
           .weight_decay = weight_decay_});
    };
    pass(kSumGradients, factors_.parts());
    factors_.add_up();
    run(kernels::AdafactorMoments{verdict, tensors, moments_.data_ptr<float>(), factors_.totals()});
    pass(kSumUpdates, update_squares_.parts());
    update_squares_.add_up();
    pass(kApply, update_squares_.totals());
  }

  [[nodiscard]] std::string name_of(Moment moment) const override {
    return moment == Moment::kFirst ? "row_moments" : "column_moments";
  }

  [[nodiscard]] std::vector<std::int64_t> shape_of(Moment moment,
                                                   const nn::NamedTensor& tensor) const override {
    return {moment == Moment::kFirst ? rows_of(tensor) : tensor.values.size(-1)};
  }

  void gather(Moment moment, const at::Tensor& whole) const override {
    for_each_tensor(moment, whole,
                    [](const at::Tensor& own, const at::Tensor& part) { part.copy_(own); });
  }

  void adopt(Moment moment, const at::Tensor& whole) override {
    for_each_tensor(moment, whole,
                    [](const at::Tensor& own, const at::Tensor& part) { own.copy_(part); });
  }

 private:
  static constexpr std::int64_t kColumnsAtOnce = 512;

  void run(const kernels::AdafactorPass& pass) const {
    if (moments_.is_cpu()) {
      parallel_each(piece_count_,
                    [&](std::int64_t piece) { kernels::adafactor_pass(pass, piece); });
    } else {
      ops::gpu::launch(kernels::gpu::AdafactorPass{pass}, {piece_count_, kColumnsAtOnce});
    }
  }

  void run(const kernels::AdafactorMoments& op) const {
    if (moments_.is_cpu()) {
      parallel_each(tensor_count_,
                    [&](std::int64_t tensor) { kernels::update_moments(op, OneThread(), tensor); });
    } else {
      ops::gpu::launch(kernels::gpu::AdafactorMoments{op}, {tensor_count_, kColumnsAtOnce});
    }
  }

  // With the tensor's moment and its place in `whole`.
  void for_each_tensor(
      Moment moment, const at::Tensor& whole,
      const std::function<void(const at::Tensor&, const at::Tensor&)>& work) const {
    std::int64_t first = 0;
    for (const nn::NamedTensor& tensor : parameters_.tensors()) {
      if (!tensor.offset) continue;
      const std::int64_t size = shape_of(moment, tensor).front();
      work(moments_.narrow(0, first + (moment == Moment::kFirst ? 0 : rows_of(tensor)), size),
           whole.narrow(0, *tensor.offset, size));
      first += rows_of(tensor) + tensor.values.size(-1);
    }
  }

  const nn::Parameters& parameters_;
  double weight_decay_;
  std::int64_t tensor_count_;
  std::int64_t piece_count_;
  at::Tensor tensors_;
  at::Tensor pieces_;
  at::Tensor moments_;
  Totals factors_;  // The squared gradients' sums, until the moments turn them into factors.
  Totals update_squares_;
};

}  // namespace

std::unique_ptr<UpdateRule> make_adafactor(const Shards& shards, const Config& config) {
  return std::make_unique<Adafactor>(shards, config, Layout(shards));
}

}  // namespace nlptrain::optim
