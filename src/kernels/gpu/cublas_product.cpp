// Calls cuBLASLt directly. A packed batch has another number of rows in nearly every step, and
// through LibTorch each new number makes the host search for a kernel again.

#include <cublasLt.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <bit>
#include <map>
#include <optional>

#include "nlptrain/core/error.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/kernels/gpu/product.h"

namespace nlptrain::kernels::gpu {
namespace {

// What NVIDIA recommends for Hopper and later.
constexpr std::size_t kWorkspaceBytes = 32 << 20;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw Error("cuBLAS error: {}", cublasLtGetStatusName(status));
}

// False if cuBLASLt does not do what it was asked for. It throws if that failed.
bool is_accepted(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE) return false;
  check(status);
  return true;
}

cudaDataType_t type_of(const Array& array) {
  if (array.element == Element::kFloat32) return CUDA_R_32F;
  return array.element == Element::kBfloat16 ? CUDA_R_16BF : CUDA_R_16F;
}

// In bytes, up to the most that any kernel asks for.
std::uint32_t alignment_of(const Array& array) {
  constexpr std::uintptr_t kEnough = 16;
  return 1U << std::countr_zero(reinterpret_cast<std::uintptr_t>(array.data) | kEnough);
}

// Products with the same signature can share a kernel.
using Signature = std::array<std::array<std::int64_t, 6>, 4>;

Signature signature_of(const Product& product) {
  const auto describe = [](const Matrix& matrix) {
    // Kernels work in tiles of this many rows or so. Very few rows have kernels of their own.
    constexpr std::int64_t kTile = 128;
    const std::uint64_t power_of_two = std::bit_ceil(static_cast<std::uint64_t>(matrix.rows));
    const std::int64_t rows = matrix.rows < kTile ? static_cast<std::int64_t>(power_of_two)
                                                  : divide_rounding_up(matrix.rows, kTile) * kTile;
    return Signature::value_type{rows,
                                 matrix.columns,
                                 matrix.stride,
                                 matrix.is_transposed,
                                 type_of(matrix.array),
                                 alignment_of(matrix.array)};
  };
  return {describe(product.left),
          describe(product.right),
          describe(product.result),
          {product.adds ? 1 : 0, product.bias.data != nullptr ? 1 : 0, alignment_of(product.bias)}};
}

// cuBLAS reads matrices by columns, and so sees the transposes. Hence its A is our right operand.
struct Descriptors {
  explicit Descriptors(const Product& product) {
    check(cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, product.right.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, product.left.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (product.bias.data != nullptr) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias.data);
    }
    lay_out(a, product.right);
    lay_out(b, product.left);
    lay_out(result, product.result);
  }

  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    check(cublasLtMatmulDescSetAttribute(&operation, attribute, static_cast<const void*>(&value),
                                         sizeof(Value)));
  }

  static void lay_out(cublasLtMatrixLayoutOpaque_t& layout, const Matrix& matrix) {
    check(cublasLtMatrixLayoutInit(&layout, type_of(matrix.array), matrix.columns, matrix.rows,
                                   matrix.stride));
  }

  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t a{};
  cublasLtMatrixLayoutOpaque_t b{};
  cublasLtMatrixLayoutOpaque_t result{};
};

class Library {
 public:
  Library() {
    check(cublasLtCreate(&handle_));
    if (const cudaError_t status = cudaMalloc(&workspace_, kWorkspaceBytes); status != cudaSuccess)
      throw Error("CUDA error: {}", cudaGetErrorString(status));
  }

  bool multiply(const Product& product, cudaStream_t stream) {
    Descriptors descriptors(product);
    const auto run = [&](const cublasLtMatmulAlgo_t& kernel) {
      const float one = 1;
      const float kept = product.adds ? 1 : 0;
      void* result = product.result.array.data;
      return cublasLtMatmul(handle_, &descriptors.operation, &one, product.right.array.data,
                            &descriptors.a, product.left.array.data, &descriptors.b, &kept, result,
                            &descriptors.result, result, &descriptors.result, &kernel, workspace_,
                            kWorkspaceBytes, stream);
    };
    const Signature signature = signature_of(product);
    // Now and then a kernel refuses a size near the one that it was chosen for.
    const auto known = kernels_.find(signature);
    if (known != kernels_.end() && is_accepted(run(known->second))) return true;
    const std::optional<cublasLtMatmulAlgo_t> chosen = choose_kernel(product, descriptors);
    if (!chosen || !is_accepted(run(*chosen))) return false;
    kernels_[signature] = *chosen;
    return true;
  }

 private:
  std::optional<cublasLtMatmulAlgo_t> choose_kernel(const Product& product,
                                                    Descriptors& descriptors) const {
    cublasLtMatmulPreferenceOpaque_t preference{};
    check(cublasLtMatmulPreferenceInit(&preference));
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof(value)));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(product.right.array));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(product.left.array));
    const std::uint32_t of_result =
        std::min(alignment_of(product.result.array), alignment_of(product.bias));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, of_result);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, of_result);

    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle_, &descriptors.operation, &descriptors.a, &descriptors.b, &descriptors.result,
        &descriptors.result, &preference, 1, &best, &found);
    return is_accepted(status) && found > 0 ? std::optional(best.algo) : std::nullopt;
  }

  cublasLtHandle_t handle_ = nullptr;
  void* workspace_ = nullptr;
  std::map<Signature, cublasLtMatmulAlgo_t> kernels_;
};

}  // namespace

bool multiply_on_cuda(const Product& product, void* stream) {
  // Never destroyed: CUDA may be gone before static objects are.
  static auto* const kLibrary = new Library();
  return kLibrary->multiply(product, static_cast<cudaStream_t>(stream));
}

}  // namespace nlptrain::kernels::gpu
