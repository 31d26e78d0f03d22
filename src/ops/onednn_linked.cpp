#include <map>
#include <new>
#include <oneapi/dnnl/dnnl.hpp>

#include "nlptrain/core/error.h"
#include "nlptrain/ops/products.h"
#include "onednn.h"

namespace nlptrain::ops {
namespace {

using Description = dnnl::memory::desc;
using DnnlType = dnnl::memory::data_type;

// Never destroyed, since oneDNN's cache of kernels outlives static objects.
const dnnl::engine& cpu_engine() {
  static const auto* const kEngine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *kEngine;
}

[[noreturn]] void report_failure(dnnl_status_t status, std::int64_t depth, std::int64_t columns) {
  if (status == dnnl_out_of_memory) throw std::bad_alloc();
  throw Error("oneDNN failed with status {} on a matmul by {} x {}", static_cast<int>(status),
              depth, columns);
}

// The layout that oneDNN chooses for many rows. It serves for any number.
const Description& packed_layout(std::int64_t depth, std::int64_t columns) {
  constexpr std::int64_t kManyRows = 1024;
  thread_local std::map<std::pair<std::int64_t, std::int64_t>, Description> layouts;
  Description& layout = layouts[{depth, columns}];
  using enum dnnl::memory::format_tag;
  if (layout.is_zero()) {
    layout = dnnl::matmul::primitive_desc(cpu_engine(), {{kManyRows, depth}, DnnlType::bf16, ab},
                                          {{depth, columns}, DnnlType::bf16, any},
                                          {{kManyRows, columns}, DnnlType::f32, ab})
                 .weights_desc();
  }
  return layout;
}

dnnl::memory memory_of(const ProductOperand& matrix, std::int64_t rows, std::int64_t columns,
                       DnnlType type = DnnlType::bf16) {
  using enum ProductOperand::Layout;
  if (matrix.layout == kPacked) return {packed_layout(rows, columns), cpu_engine(), matrix.data};
  const auto strides = matrix.layout == kByRows ? dnnl::memory::dims{matrix.stride, 1}
                                                : dnnl::memory::dims{1, matrix.stride};
  return {{{rows, columns}, type, strides}, cpu_engine(), matrix.data};
}

}  // namespace

bool has_onednn() {
  return true;
}

bool onednn_has_bfloat16() {
  constexpr unsigned kNeeded = dnnl_cpu_isa_avx512_core_bf16;
  return (static_cast<unsigned>(dnnl_get_effective_cpu_isa()) & kNeeded) == kNeeded;
}

void multiply_float32(const RawProduct& product) {
  const auto& [left, right, result, rows, columns, depth, accumulate] = product;
  const auto form = [](const ProductOperand& matrix) {
    return matrix.layout == ProductOperand::Layout::kByRows ? 'N' : 'T';
  };
  const dnnl_status_t status =
      dnnl_sgemm(form(left), form(right), rows, columns, depth, 1, static_cast<float*>(left.data),
                 left.stride, static_cast<float*>(right.data), right.stride, accumulate ? 1 : 0,
                 result.data, result.stride);
  if (status != dnnl_success) report_failure(status, depth, columns);
}

void multiply_bfloat16(const RawProduct& product) try {
  const dnnl::memory left = memory_of(product.left, product.rows, product.depth);
  const dnnl::memory right = memory_of(product.right, product.depth, product.columns);
  const dnnl::memory result =
      memory_of({.data = product.result.data, .stride = product.result.stride}, product.rows,
                product.columns, DnnlType::f32);
  dnnl::post_ops afterwards;
  if (product.accumulate) afterwards.append_sum();
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(afterwards);
  const dnnl::matmul matmul(dnnl::matmul::primitive_desc(
      cpu_engine(), left.get_desc(), right.get_desc(), result.get_desc(), attributes));
  dnnl::stream stream(cpu_engine());
  matmul.execute(stream, {{DNNL_ARG_SRC, left}, {DNNL_ARG_WEIGHTS, right}, {DNNL_ARG_DST, result}});
  stream.wait();
} catch (const dnnl::error& error) {
  report_failure(error.status, product.depth, product.columns);
}

void pack_bfloat16(const ProductOperand& right, std::int64_t depth, std::int64_t columns,
                   void* packed) try {
  dnnl::memory from = memory_of(right, depth, columns);
  dnnl::memory to = memory_of({packed, ProductOperand::Layout::kPacked}, depth, columns);
  dnnl::stream stream(cpu_engine());
  dnnl::reorder(from, to).execute(stream, from, to);
  stream.wait();
} catch (const dnnl::error& error) {
  report_failure(error.status, depth, columns);
}

std::int64_t packed_bytes(std::int64_t depth, std::int64_t columns) {
  return static_cast<std::int64_t>(packed_layout(depth, columns).get_size());
}

}  // namespace nlptrain::ops
