#include "nlptrain/kernels/adafactor.h"

#include <algorithm>
#include <functional>
#include <map>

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

// The trained tensors, and where their factors are.
struct Layout {
  explicit Layout(const nn::Parameters& parameters) {
    for (const nn::NamedTensor& tensor : parameters.tensors()) {
      if (!tensor.offset) continue;
      numbers[tensor.name] = std::ssize(tensors);
      tensors.push_back(
          {rows_of(tensor), tensor.values.size(-1), factors, tensor.group, tensor.decays()});
      factors += tensors.back().rows + tensors.back().columns;
    }
  }

  std::map<std::string, std::int64_t> numbers;
  std::vector<FactoredTensor> tensors;
  std::int64_t factors = 0;
};

// Slices of tensors, cut into the work of a block or a thread.
struct Pieces {
  // A slice may start and stop inside a row.
  void add(const Layout& layout, const std::string& name, const parallel::Slice& slice) {
    constexpr std::int64_t kMostRows = 64;
    const std::int64_t number = layout.numbers.at(name);
    const FactoredTensor& tensor = layout.tensors[number];
    for (std::int64_t begin = slice.first, end = begin + slice.size; begin < end;) {
      const std::int64_t column = begin % tensor.columns;
      const std::int64_t whole_rows = column == 0 ? (end - begin) / tensor.columns : 0;
      const FactoredPiece piece{.begin = slice.held + begin - slice.first,
                                .rows = std::clamp<std::int64_t>(whole_rows, 1, kMostRows),
                                .columns = std::min(tensor.columns - column, end - begin),
                                .tensor = number,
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

  std::vector<FactoredPiece> pieces;
  std::vector<std::int64_t> factor_of_sum;
  std::vector<std::int64_t> tensor_of_piece;
  // Where the pieces of each sharded layer begin, if they are of whole layers.
  std::vector<std::pair<const nn::Layer*, std::int64_t>> layers;
};

Pieces own_pieces(const Shards& shards, const Layout& layout) {
  Pieces pieces;
  for (const nn::NamedTensor& tensor : shards.parameters.tensors()) {
    if (!tensor.offset) continue;
    for (const parallel::Slice& slice :
         shards.own({*tensor.offset, tensor.values.numel()}, parallel::Partition::Buffer::kFlat))
      pieces.add(layout, tensor.name, slice);
  }
  return pieces;
}

// Of all tensors, in the flat order. Those of a sharded layer are placed as when it is gathered.
Pieces all_pieces(const nn::Parameters& parameters, const Layout& layout) {
  std::map<std::int64_t, const nn::NamedTensor*> in_order;
  for (const nn::NamedTensor& tensor : parameters.tensors()) {
    if (tensor.offset) in_order[*tensor.offset] = &tensor;
  }
  Pieces pieces;
  for (const auto& [offset, tensor] : in_order) {
    const nn::Layer* layer = parameters.sharded_layer(*tensor);
    if (layer != nullptr && offset == layer->begin)
      pieces.layers.emplace_back(layer, std::ssize(pieces.pieces));
    pieces.add(
        layout, tensor->name,
        {.size = tensor->values.numel(), .held = offset - (layer != nullptr ? layer->begin : 0)});
  }
  return pieces;
}

// Numbers from pieces, added up by where they belong.
class Totals {
 public:
  Totals(const Shards& shards, const std::vector<std::int64_t>& places, std::int64_t size)
      : shards_(shards),
        places_(ops::index_tensor(places, shards.parameters.values())),
        parts_(shards.parameters.values().new_zeros({std::ssize(places)})),
        totals_(parts_.new_zeros({divide_rounding_up(size, shards.count) * shards.count})) {}

  [[nodiscard]] float* parts() const { return parts_.data_ptr<float>(); }
  [[nodiscard]] float* totals() const { return totals_.data_ptr<float>(); }

  // Every rank gets the same bytes. Collective.
  void add_up() {
    totals_.zero_().index_add_(0, places_, parts_);
    if (!shards_.parameters.placement().is_reproducible) shards_.collectives->all_reduce(totals_);
  }

 private:
  const Shards& shards_;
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
// the rounding. Where not even that may change, every rank gathers the gradients and takes all the
// sums itself. The moments are small, and every rank keeps them all.
class Adafactor final : public UpdateRule {
 public:
  Adafactor(const Shards& shards, const Config& config, Layout layout, const Pieces& own,
            const Pieces& summed)
      : shards_(shards),
        weight_decay_(config.weight_decay),
        layout_(std::move(layout)),
        tensors_(upload(layout_.tensors)),
        own_(upload(own.pieces)),
        own_count_(std::ssize(own.pieces)),
        summed_(upload(summed.pieces)),
        summed_count_(std::ssize(summed.pieces)),
        layers_(summed.layers),
        moments_(parameters_.values().new_zeros({layout_.factors})),
        factors_(shards, summed.factor_of_sum, layout_.factors),
        update_squares_(shards, summed.tensor_of_piece, std::ssize(layout_.tensors)) {}

  void update(const at::Tensor& bytes, const kernels::GroupRates& rates) override {
    const auto* verdict = static_cast<const kernels::Verdict*>(bytes.data_ptr());
    using enum kernels::AdafactorPass::Kind;
    const auto* tensors = static_cast<const FactoredTensor*>(tensors_.data_ptr());
    const auto pass = [&](kernels::AdafactorPass::Kind kind, const at::Tensor& pieces,
                          float* sums) {
      return kernels::AdafactorPass{.kind = kind,
                                    .verdict = verdict,
                                    .tensors = tensors,
                                    .pieces = static_cast<const FactoredPiece*>(pieces.data_ptr()),
                                    .values = parameters_.values().data_ptr<float>(),
                                    .gradients = parameters_.gradients().data_ptr<float>(),
                                    .factors = factors_.totals(),
                                    .sums = sums,
                                    .rates = rates,
                                    .weight_decay = weight_decay_};
    };
    if (parameters_.placement().is_reproducible)
      shards_.partition.buckets().all_gather(parameters_.gradients(), *shards_.collectives);
    take_sums(pass(kSumGradients, summed_, factors_.parts()));
    factors_.add_up();
    run(kernels::AdafactorMoments{verdict, tensors, moments_.data_ptr<float>(), factors_.totals()});
    take_sums(pass(kSumUpdates, summed_, update_squares_.parts()));
    update_squares_.add_up();
    run(pass(kApply, own_, update_squares_.totals()), own_count_);
  }

  [[nodiscard]] std::string name_of(Moment moment) const override {
    return moment == Moment::kFirst ? "row_moments" : "column_moments";
  }

  [[nodiscard]] parallel::Spread moment_of(Moment moment,
                                           const nn::NamedTensor& tensor) const override {
    const FactoredTensor& own = layout_.tensors[layout_.numbers.at(tensor.name)];
    const at::Tensor whole = moment == Moment::kFirst
                                 ? moments_.narrow(0, own.first_factor, own.rows)
                                 : moments_.narrow(0, own.first_factor + own.rows, own.columns);
    return {whole.sizes().vec(), whole};
  }

 private:
  static constexpr std::int64_t kColumnsAtOnce = 512;

  template <class Item>
  [[nodiscard]] at::Tensor upload(const std::vector<Item>& items) const {
    return ops::upload_bytes(std::as_bytes(std::span(items)), parameters_.device());
  }

  void take_sums(const kernels::AdafactorPass& pass) const {
    const auto first_of = [&](std::size_t layer) {
      return layer < layers_.size() ? layers_[layer].second : summed_count_;
    };
    run(pass, first_of(0));
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const auto& [layer, first] = layers_[i];
      shards_.gather_gradients(*layer);
      kernels::AdafactorPass part = pass;
      part.pieces += first;
      part.gradients = layer->whole_gradients.data_ptr<float>();
      if (pass.kind == kernels::AdafactorPass::Kind::kSumUpdates) part.sums += first;
      run(part, first_of(i + 1) - first);
    }
  }

  void run(const kernels::AdafactorPass& pass, std::int64_t pieces) const {
    if (moments_.is_cpu()) {
      parallel_each(pieces, [&](std::int64_t piece) { kernels::adafactor_pass(pass, piece); });
    } else {
      ops::gpu::launch(kernels::gpu::AdafactorPass{pass}, {pieces, kColumnsAtOnce});
    }
  }

  void run(const kernels::AdafactorMoments& op) const {
    const std::int64_t tensors = std::ssize(layout_.tensors);
    if (moments_.is_cpu()) {
      parallel_each(tensors,
                    [&](std::int64_t tensor) { kernels::update_moments(op, OneThread(), tensor); });
    } else {
      ops::gpu::launch(kernels::gpu::AdafactorMoments{op}, {tensors, kColumnsAtOnce});
    }
  }

  const Shards& shards_;
  const nn::Parameters& parameters_ = shards_.parameters;
  double weight_decay_;
  Layout layout_;
  at::Tensor tensors_;
  at::Tensor own_;  // The pieces that this rank updates.
  std::int64_t own_count_;
  at::Tensor summed_;  // Those that it takes sums over.
  std::int64_t summed_count_;
  decltype(Pieces::layers) layers_;
  at::Tensor moments_;
  Totals factors_;  // The squared gradients' sums, until the moments turn them into factors.
  Totals update_squares_;
};

}  // namespace

std::unique_ptr<UpdateRule> make_adafactor(const Shards& shards, const Config& config) {
  const Layout layout(shards.parameters);
  const Pieces own = own_pieces(shards, layout);
  return std::make_unique<Adafactor>(
      shards, config, layout, own,
      shards.parameters.placement().is_reproducible ? all_pieces(shards.parameters, layout) : own);
}

}  // namespace nlptrain::optim
