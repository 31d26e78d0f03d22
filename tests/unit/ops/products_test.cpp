#include "nlptrain/ops/products.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/randn.h>
#include <link.h>

#include <limits>

#include "nlptrain/core/error.h"
#include "nlptrain/kernels/instruction_set.h"
#include "nlptrain/ops/rounded_weights.h"
#include "nlptrain/ops/shortlist.h"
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
  EXPECT_TRUE(is_close(sum, start.add(result), 1e-6));
}

TEST_F(Products, Bfloat16GivesTheSameWithPackedWeightsAndPacksAgainAfterAnUpdate) {
  set_product_method({.precision = Precision::kBfloat16});
  const at::Tensor buffer = at::randn({5 + 2 * 70 * 70});
  const auto all_products = [&](const at::Tensor& input) {
    const at::Tensor weights = buffer.slice(0, 5).view({2, 70, 70});
    return at::cat(
        {product(input, weights[0]), product(input, weights[0].t()), product(input, weights[1]),
         product(input, weights[1].slice(1, 0, 33)), product(input, weights[1].slice(0, 0, 1).t())},
        1);
  };
  for (const std::int64_t rows : {1, 7, 130}) {
    const at::Tensor input = at::randn({rows, 70});
    const at::Tensor expected = all_products(input);
    {
      const RoundedWeights unchanged(buffer);
      for (int use = 0; use < 2; ++use) EXPECT_TRUE(is_close(all_products(input), expected, 1e-5));
    }
    buffer.normal_();
  }
}

TEST_F(Products, IndependentRowsAreSoInAnyNumber) {
  const IndependentRows independent;
  const at::Tensor input = at::randn({700, 1030});
  const at::Tensor right = at::randn({1030, 101});
  const at::Tensor result = product(input, right);
  EXPECT_TRUE(is_close(result, input.to(at::kDouble).mm(right.to(at::kDouble)), 1e-5));
  EXPECT_TRUE(product(input.slice(0, -3), right).equal(result.slice(0, -3)));
  expect_exact_in_every_layout(9, 20, 5);
}

TEST_F(Products, AShortlistHasTheBestAdmittedTokensOfTheSoftmax) {
  constexpr std::int64_t kCount = 6;
  const at::NoGradGuard no_gradients;
  kernels::for_each_instruction_set([] {
    for (const auto& [rows, outputs] : {std::pair(1, 4), {19, 1001}, {300, 97}}) {
      const Logits logits{at::randn({rows, 520}), at::randn({outputs, 520}).div(8),
                          at::randn({outputs})};
      const Admission admits = [](std::int64_t row, std::int64_t token) {
        return (row + token) % 3 > 0;
      };
      const at::Tensor banned =
          at::arange(rows).unsqueeze(1).add(at::arange(outputs)).remainder(3).eq(0);
      const at::Tensor expected = logits.states.to(at::kDouble)
                                      .mm(logits.weight.to(at::kDouble).t())
                                      .add(logits.bias)
                                      .log_softmax(1)
                                      .masked_fill(banned, kImpossible);
      const auto [values, tokens] = shortlist(logits, kCount, admits);
      const std::int64_t admitted = outputs > kCount ? kCount : 2;
      const auto [best_values, best_tokens] = expected.topk(admitted);
      EXPECT_TRUE(tokens.slice(1, 0, admitted).equal(best_tokens));
      EXPECT_TRUE(is_close(values.slice(1, 0, admitted), best_values, 1e-5));
      EXPECT_TRUE(values.slice(1, admitted).eq(kImpossible).all().item<bool>());
    }
  });
}

TEST_F(Products, AShortlistPutsTheLowerOfEqualTokensFirstAndShowsANan) {
  const Admission all = [](std::int64_t, std::int64_t) { return true; };
  const Logits logits{at::randn({2, 3}), at::randn({1, 3}).repeat({500, 1})};
  EXPECT_TRUE(shortlist(logits, 4, all).tokens[1].equal(at::arange(4)));
  logits.weight[333].fill_(std::numeric_limits<float>::quiet_NaN());
  EXPECT_TRUE(shortlist(logits, 4, all).log_probabilities.isnan().all().item<bool>());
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
