#include "nlptrain/ops/offset_bias.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>

#include "autograd.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::ops {

std::int64_t bucket_of(std::int64_t offset, const RelativeBias& bias, bool causal) {
  const std::int64_t count = bias.table.size(0) / (causal ? 1 : 2);
  const std::int64_t first = !causal && offset > 0 ? count : 0;
  const std::int64_t distance = causal ? std::max<std::int64_t>(-offset, 0) : std::abs(offset);
  const std::int64_t exact = count / 2;
  if (distance < exact) return first + distance;
  // In single precision, as the models were trained: some distances are right on a boundary.
  const auto whole_range =
      static_cast<float>(std::log(static_cast<double>(bias.reach) / static_cast<double>(exact)));
  const float share =
      std::log(static_cast<float>(distance) / static_cast<float>(exact)) / whole_range;
  const auto beyond = static_cast<std::int64_t>(share * static_cast<float>(count - exact));
  return first + std::min(exact + beyond, count - 1);
}

namespace {

// Of the offsets from -centre to centre. Every layer of every step asks for them, and a CUDA graph
// needs them to stay where they are.
at::Tensor buckets_around(std::int64_t centre, const RelativeBias& bias, bool causal) {
  using Key = std::tuple<std::int64_t, std::int64_t, std::int64_t, bool, bool>;
  // Never destroyed: a GPU may be gone before static objects are.
  static auto* const kKnown = new std::map<Key, at::Tensor>();
  const auto enough = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(centre)));
  at::Tensor& known =
      (*kKnown)[{enough, bias.table.size(0), bias.reach, causal, bias.table.is_cpu()}];
  if (!known.defined()) {
    std::vector<std::int64_t> buckets;
    for (std::int64_t offset = -enough; offset <= enough; ++offset)
      buckets.push_back(bucket_of(offset, bias, causal));
    known = index_tensor(buckets, bias.table);
  }
  return known.narrow(0, enough - centre, 2 * centre + 1);
}

}  // namespace

OffsetBias::OffsetBias(const RelativeBias& bias, bool causal, std::int64_t longest)
    : table_(bias.table), centre_(longest) {
  if (!table_.defined()) return;
  buckets_ = buckets_around(centre_, bias, causal);
  values_ = untracked([&] {
    return table_.t()
        .index_select(1, buckets_)
        .contiguous()
        .to(c10::promoteTypes(table_.scalar_type(), at::kFloat));
  });
}

OffsetBias::OffsetBias(const Attention& attention)
    : OffsetBias(attention.bias, attention.causal,
                 std::max(attention.queries->longest(), attention.keys->longest())) {}

void OffsetBias::add_gradient(const at::Tensor& gradient) const {
  gradient_of(table_).index_add_(0, buckets_, gradient.t());
}

}  // namespace nlptrain::ops
