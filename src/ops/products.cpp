#include "nlptrain/ops/products.h"

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <utility>

#include "few_rows.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/system.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/rounded_weights.h"
#include "onednn.h"

namespace nlptrain::ops {
namespace {

ProductMethod current_method;
thread_local bool keeps_rows_independent = false;

bool lies_by_rows(const at::Tensor& matrix) {
  return matrix.is_contiguous() || (matrix.stride(1) == 1 && matrix.stride(0) >= matrix.size(1));
}

// The stride of a dimension of size 1 can be anything.
std::int64_t row_stride(const at::Tensor& matrix) {
  return std::max(matrix.stride(0), matrix.size(1));
}

kernels::Matrix rows_of(const at::Tensor& matrix) {
  return {matrix.data_ptr<float>(), row_stride(matrix)};
}

// Copies the matrix if neither its rows nor its columns are dense, as with an expanded gradient.
ProductOperand operand_of(at::Tensor& matrix) {
  using enum ProductOperand::Layout;
  if (!lies_by_rows(matrix)) {
    if (lies_by_rows(matrix.t())) return {matrix.data_ptr(), kByColumns, row_stride(matrix.t())};
    matrix = matrix.contiguous();
  }
  return {matrix.data_ptr(), kByRows, row_stride(matrix)};
}

at::Tensor packed(const at::Tensor& weight) {
  at::Tensor rounded = as_operand(weight);
  const at::Tensor bytes =
      weight.new_empty({packed_bytes(weight.size(0), weight.size(1))}, at::kByte);
  pack_bfloat16(operand_of(rounded), weight.size(0), weight.size(1), bytes.data_ptr());
  return bytes;
}

void multiply_with_onednn(const at::Tensor& result, at::Tensor left, at::Tensor right,
                          bool accumulate) {
  const bool is_bfloat16 = current_method.precision == Precision::kBfloat16;
  const at::Tensor ready = is_bfloat16 ? RoundedWeights::packed(right, packed) : at::Tensor();
  left = as_operand(left);
  if (!ready.defined()) right = as_operand(right);
  (is_bfloat16 ? multiply_bfloat16 : multiply_float32)(
      {operand_of(left),
       ready.defined() ? ProductOperand{ready.data_ptr(), ProductOperand::Layout::kPacked}
                       : operand_of(right),
       rows_of(result), result.size(0), result.size(1), left.size(1), accumulate});
}

bool uses_onednn() {
  return current_method.precision == Precision::kBfloat16
             ? onednn_has_bfloat16()
             : current_method.library == ProductLibrary::kOneDnn;
}

void multiply(const at::Tensor& result, const at::Tensor& left, const at::Tensor& right,
              bool accumulate) {
  const at::NoGradGuard guard;
  if (left.size(1) != right.size(0) || result.size(0) != left.size(0) ||
      result.size(1) != right.size(1)) {
    throw Error("a product of {} x {} by {} x {} is not {} x {}", left.size(0), left.size(1),
                right.size(0), right.size(1), result.size(0), result.size(1));
  }
  const bool is_empty = left.numel() == 0 || right.numel() == 0;
  if (keeps_rows_independent && !is_empty) {
    const at::Tensor own = few_rows_product(left, as_operand(right).t());
    accumulate ? result.add_(own) : result.copy_(own);
  } else if (uses_onednn() && !is_empty && lies_by_rows(result)) {
    multiply_with_onednn(result, left, right, accumulate);
  } else if (current_method.precision == Precision::kBfloat16) {
    const at::Tensor rounded = as_operand(left).mm(as_operand(right));
    accumulate ? result.add_(rounded) : result.copy_(rounded);
  } else {
    result.addmm_(as_operand(left), as_operand(right), accumulate ? 1 : 0);
  }
}

// A transposed result is the product of the transposes, in the other order.
void multiply_into_view(const at::Tensor& result, const at::Tensor& left, const at::Tensor& right,
                        bool accumulate) {
  if (lies_by_rows(result)) {
    multiply(result, left, right, accumulate);
  } else {
    multiply(result.t(), right.t(), left.t(), accumulate);
  }
}

}  // namespace

std::string name_of(Precision precision) {
  if (precision == Precision::kFloat32) return "fp32";
  return precision == Precision::kBfloat16 ? "bf16" : "fp16";
}

// MKL is tuned for Intel's processors alone. oneDNN's SGEMM is tuned for all of x86-64.
ProductLibrary fastest_product_library() {
#ifdef __x86_64__
  const bool mkl_is_at_home = at::hasMKL() && processor_name().find("Intel") != std::string::npos;
  if (has_onednn() && !mkl_is_at_home) return ProductLibrary::kOneDnn;
#endif
  return ProductLibrary::kLibTorch;
}

void set_product_method(const ProductMethod& method) {
  current_method = method;
}

Precision product_precision() {
  return current_method.precision;
}

std::string product_library_name() {
  return uses_onednn() ? "onednn" : "libtorch";
}

bool packs_weights() {
  return current_method.precision == Precision::kBfloat16 && uses_onednn();
}

Float32Head::Float32Head() {
  if (!at::GradMode::is_enabled()) current_method.precision = Precision::kFloat32;
}

Float32Head::~Float32Head() {
  current_method.precision = outer_;
}

bool IndependentRows::are_possible() {
  return !current_gpu() && current_method.precision == Precision::kFloat32;
}

IndependentRows::IndependentRows()
    : outer_(std::exchange(keeps_rows_independent, are_possible())) {}

IndependentRows::~IndependentRows() {
  keeps_rows_independent = outer_;
}

at::Tensor as_operand(const at::Tensor& matrix) {
  const at::NoGradGuard guard;
  return matrix.to(current_method.precision == Precision::kBfloat16 ? at::kBFloat16 : at::kFloat);
}

at::Tensor product(const at::Tensor& left, const at::Tensor& right) {
  const at::Tensor result = left.new_empty({left.size(0), right.size(1)}, at::kFloat);
  multiply(result, left, right, /*accumulate=*/false);
  return result;
}

at::Tensor inference_product(const at::Tensor& input, const at::Tensor& weight) {
  // Above this a BLAS's own rearranging is repaid.
  constexpr std::int64_t kMostRows = 256;
  const bool are_few = input.size(0) <= kMostRows || keeps_rows_independent;
  if (current_method.precision != Precision::kFloat32 || !are_few || input.numel() == 0 ||
      input.size(1) != weight.size(1) || !weight.is_contiguous())
    return product(input, weight.t());
  return few_rows_product(input, as_operand(weight));
}

void store_product(const at::Tensor& result, const at::Tensor& left, const at::Tensor& right) {
  multiply_into_view(result, left, right, /*accumulate=*/false);
}

void add_product(const at::Tensor& result, const at::Tensor& left, const at::Tensor& right) {
  multiply_into_view(result, left, right, /*accumulate=*/true);
}

}  // namespace nlptrain::ops
