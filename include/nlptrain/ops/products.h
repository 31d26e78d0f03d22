#pragma once

#include <cstdint>
#include <string>

namespace at {
class Tensor;
}

/// The large matmuls on the CPU, where nearly all of a step's time goes. Results are float32, and
/// have no history. Any matrix may be a transposed view, and an operand may have 16 bits.
namespace nlptrain::ops {

enum class Precision : std::uint8_t {
  kFloat32,
  kBfloat16,  ///< On a CPU, only the matmuls are rounded; all else stays float32.
  kFloat16,   ///< For GPUs only.
};

/// As a config spells it.
std::string name_of(Precision precision);

enum class ProductLibrary : std::uint8_t { kLibTorch, kOneDnn };

struct ProductMethod {
  Precision precision = Precision::kFloat32;
  ProductLibrary library = ProductLibrary::kLibTorch;  ///< For float32.
};

/// Whether this build has oneDNN.
bool has_onednn();
/// From the processor's make and never from timings, so that a rerun rounds in the same way.
ProductLibrary fastest_product_library();

/// Like the thread count, the method belongs to the process.
void set_product_method(const ProductMethod& method);
Precision product_precision();
/// "onednn" or "libtorch": the library that now does the work.
std::string product_library_name();
/// Whether matmuls keep packed bf16 copies of the weights that a `RoundedWeights` holds.
bool packs_weights();

/// While it lives outside training, matmuls and activations are float32 on any device. It is for
/// a model's last steps: 16 bits cannot tell close logits apart, nor hold a regression's answer.
class Float32Head {
 public:
  Float32Head();
  Float32Head(const Float32Head&) = delete;
  Float32Head& operator=(const Float32Head&) = delete;
  ~Float32Head();

 private:
  Precision outer_ = product_precision();
};

/// While it lives, a row of a matmul is rounded in the same way whatever other rows there are. So
/// generation can fill a batch as it likes. It does nothing unless they `are_possible`.
class IndependentRows {
 public:
  /// On a CPU in float32.
  static bool are_possible();

  IndependentRows();
  IndependentRows(const IndependentRows&) = delete;
  IndependentRows& operator=(const IndependentRows&) = delete;
  ~IndependentRows();

 private:
  bool outer_;
};

/// In the type that matmuls now read, for a matrix that several of them will use.
at::Tensor as_operand(const at::Tensor& matrix);

at::Tensor product(const at::Tensor& left, const at::Tensor& right);
/// input weight', outside training. It has a kernel of its own for the few rows of generation.
at::Tensor inference_product(const at::Tensor& input, const at::Tensor& weight);
void store_product(const at::Tensor& result, const at::Tensor& left, const at::Tensor& right);
void add_product(const at::Tensor& result, const at::Tensor& left, const at::Tensor& right);

}  // namespace nlptrain::ops
