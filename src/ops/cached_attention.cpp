#include "nlptrain/ops/cached_attention.h"

#include <ATen/ops/cat.h>

#include <cmath>

#include "autograd.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/kernels/cached_attention.h"

namespace nlptrain::ops {
namespace {

// The definition, and the path of GPUs. Gives [documents, beams, heads, head size].
at::Tensor by_products(const at::Tensor& queries, const CachedKeys& group,
                       const CachedAttention& attention) {
  const std::int64_t documents = group.keys_values.size(1);
  const std::int64_t heads = queries.size(1) / group.keys_values.size(4);
  const at::Tensor seen = group.keys_values.unsqueeze(3)
                              .expand({-1, -1, -1, heads / group.keys_values.size(2), -1, -1})
                              .flatten(1, 3);
  const at::Tensor asking =
      queries.view({documents, attention.beams, heads, -1}).transpose(1, 2).flatten(0, 1);
  const at::Tensor scores = asking.bmm(seen[0].transpose(1, 2));
  const at::Tensor by_document = scores.view({documents, heads, attention.beams, -1});
  if (attention.bias.defined()) by_document.add_(attention.bias.slice(2, -scores.size(2)));
  if (group.mask.defined()) by_document.add_(group.mask);
  if (attention.scales) scores.div_(std::sqrt(asking.size(2)));
  return scores.softmax(2)
      .bmm(seen[1])
      .view({documents, heads, attention.beams, -1})
      .transpose(1, 2);
}

// All but the queries.
kernels::CachedHead head_of(const CachedKeys& group, std::int64_t document, std::int64_t head,
                            std::int64_t heads, const CachedAttention& attention) {
  const auto& [stored, mask] = group;
  const std::int64_t shared = head / (heads / stored.size(2));
  const float* keys =
      stored.const_data_ptr<float>() + document * stored.stride(1) + shared * stored.stride(2);
  kernels::CachedHead one{.key = {keys, stored.stride(3)},
                          .value = {keys + stored.stride(0), stored.stride(3)},
                          .queries = attention.beams,
                          .keys = stored.size(3),
                          .size = stored.size(4)};
  if (attention.scales) one.scale = 1 / std::sqrt(static_cast<float>(one.size));
  if (attention.bias.defined())
    one.bias =
        attention.bias.const_data_ptr<float>() + (head + 1) * attention.bias.size(2) - one.keys;
  if (mask.defined())
    one.mask = {mask.const_data_ptr<float>() + document * mask.stride(0),
                mask.size(2) > 1 ? mask.stride(2) : 0};
  return one;
}

at::Tensor by_kernel(const at::Tensor& queries, const CachedAttention& attention) {
  std::vector<std::pair<const CachedKeys*, std::int64_t>> documents;
  for (const CachedKeys& group : attention.groups) {
    for (std::int64_t document = 0; document < group.keys_values.size(1); ++document)
      documents.emplace_back(&group, document);
  }
  const at::Tensor output = fresh_like(queries);
  const kernels::ConstMatrix asking{queries.const_data_ptr<float>(), queries.stride(0)};
  const kernels::Matrix attended{output.data_ptr<float>(), output.size(1)};
  const std::int64_t heads = queries.size(1) / attention.groups.front().keys_values.size(4);
  parallel_each(std::ssize(documents) * heads, [&](std::int64_t item) {
    const auto& [group, document] = documents[item / heads];
    kernels::CachedHead head = head_of(*group, document, item % heads, heads, attention);
    const std::int64_t row = item / heads * attention.beams;
    const std::int64_t column = item % heads * head.size;
    head.query = asking.from(row, column);
    kernels::cached_attention(head, attended.from(row, column));
  });
  return output;
}

}  // namespace

at::Tensor cached_attention(const at::Tensor& queries, const CachedAttention& attention) {
  if (is_fusable(queries)) return by_kernel(queries, attention);
  Tensors attended;
  std::int64_t first_row = 0;
  for (const CachedKeys& group : attention.groups) {
    const std::int64_t rows = group.keys_values.size(1) * attention.beams;
    attended.push_back(by_products(queries.narrow(0, first_row, rows), group, attention));
    first_row += rows;
  }
  return at::cat(attended, 0).reshape(queries.sizes());
}

}  // namespace nlptrain::ops
