#include "nlptrain/ops/products.h"

#include <ATen/ops/randn.h>
#include <link.h>

#include <limits>

#include "nlptrain/core/error.h"
#include "nlptrain/kernels/instruction_set.h"
#include "support/tensors.h"

namespace nlptrain::ops {
namespace {

using testing::is_close;

// The same shape lying by rows, by columns, within wider rows, and with one value repeated.
std::vector<at::Tensor> layouts_of(std::int64_t rows, std::int64_t columns) {
  return {at::randn({rows, columns}), at::randn({columns, rows}).t(),
          at::randn({rows, columns + 5}).narrow(1, 2, columns),
          at::randn({1, 1}).expand({rows, columns})};
}

class Products : public ::testing::Test {
 protected:
  ~Products() override { set_product_method({}); }

  static void expect_exact_in_every_layout(std::int64_t rows, std::int64_t depth,
                                           std::int64_t columns) {
    constexpr double kLargestError = 1e-5;
    std::vector<at::Tensor> results = layouts_of(rows, columns);
    results.pop_back();
    for (const at::Tensor& left : layouts_of(rows, depth)) {
      for (const at::Tensor& right : layouts_of(depth, columns)) {
        const at::Tensor expected = left.to(at::kDouble).mm(right.to(at::kDouble));
        EXPECT_TRUE(is_close(product(left, right), expected, kLargestError));
        for (const at::Tensor& result : results) {
          // Fresh memory can hold anything.
          store_product(result.fill_(std::numeric_limits<float>::quiet_NaN()), left, right);
          add_product(result, left, right);
          EXPECT_TRUE(is_close(result, expected.mul(2), kLargestError));
        }
      }
    }
  }
};

TEST_F(Products, FewRowsAreExactAndDoNotDependOnEachOther) {
  kernels::for_each_instruction_set([] {
    for (const std::int64_t rows : {1, 5, 16, 33, 50, 64, 131, 256}) {
      for (const auto& [depth, outputs] : {std::pair(1, 1), {70, 7}, {33, 401}}) {
        const at::Tensor input = at::randn({rows, depth + 3}).narrow(1, 1, depth);
        const at::Tensor weight = at::randn({outputs, depth});
        const at::Tensor result = inference_product(input, weight);
        EXPECT_TRUE(is_close(result, input.to(at::kDouble).mm(weight.to(at::kDouble).t()), 1e-5));
        EXPECT_TRUE(inference_product(input.slice(0, -1), weight).equal(result.slice(0, -1)));
      }
    }
  });
}

TEST_F(Products, EachLibraryTakesEveryLayoutAndEmptyMatrices) {
  std::vector<ProductLibrary> libraries{ProductLibrary::kLibTorch};
  if (has_onednn()) libraries.push_back(ProductLibrary::kOneDnn);
  for (const ProductLibrary library : libraries) {
    set_product_method({.library = library});
    for (const auto& [rows, depth, columns] : {std::tuple(70, 410, 33),
                                               {1, 9, 5},
                                               {5, 1, 9},
                                               {9, 5, 1},
                                               {1, 1, 1},
                                               {0, 3, 4},
                                               {3, 0, 4}}) {
      SCOPED_TRACE(fmt::format("{}: {} x {} x {}", product_library_name(), rows, depth, columns));
      expect_exact_in_every_layout(rows, depth, columns);
    }
  }
}

TEST_F(Products, Bfloat16RoundsOperandsButNotTheSumAddedTo) {
  set_product_method({.precision = Precision::kBfloat16});
  const at::Tensor left = at::randn({20, 300});
  const at::Tensor right = at::randn({300, 7});
  const auto rounded = [](const at::Tensor& matrix) {
    return matrix.to(at::kBFloat16).to(at::kDouble);
  };
  const at::Tensor result = product(left, right);
  EXPECT_EQ(result.scalar_type(), at::kFloat);
  // The product's own rounding, to 8 bits.
  EXPECT_TRUE(is_close(result, rounded(left).mm(rounded(right)), 0x1p-8));
  EXPECT_FALSE(is_close(result, left.mm(right), 1e-4));

  const at::Tensor start = at::randn({20, 7});
  const at::Tensor sum = start.clone();
  add_product(sum, left, right);
  EXPECT_TRUE(sum.equal(start.add(result)));
}

TEST_F(Products, MismatchedShapesAreRefused) {
  EXPECT_THROW(product(at::randn({2, 3}), at::randn({4, 2})), Error);
  EXPECT_THROW(add_product(at::randn({2, 3}), at::randn({2, 4}), at::randn({4, 2})), Error);
}

// The other order is far slower, which no result would show.
TEST(OneDnn, IsLoadedBeforeLibTorch) {
  std::string names;
  for (const link_map* library = _r_debug.r_map; library != nullptr; library = library->l_next)
    names += library->l_name;
  EXPECT_EQ(names.find("libdnnl") < names.find("libtorch_cpu"), has_onednn()) << names;
}

}  // namespace
}  // namespace nlptrain::ops
