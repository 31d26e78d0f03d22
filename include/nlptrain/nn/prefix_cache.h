#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

namespace nlptrain::nn {

/// The keys and values of the tokens that a causal model has read of one sequence.
class PrefixCache {
 public:
  /// `capacity` is the most tokens that it will hold.
  explicit PrefixCache(std::int64_t capacity) : capacity_(capacity) {}

  [[nodiscard]] std::int64_t length() const { return length_; }
  void clear() { length_ = 0; }

  /// Stores the keys and values of `projected`, [tokens, 3 * width], and attends with its queries.
  /// They are any number of tokens if the cache is empty, and else one.
  at::Tensor attend(std::size_t layer, const at::Tensor& projected, std::int64_t heads);
  /// Counts the tokens that all layers have now stored.
  void advance(std::int64_t tokens) { length_ += tokens; }

 private:
  std::int64_t capacity_;
  std::int64_t length_ = 0;
  std::vector<at::Tensor> layers_;  // [capacity, 2 * width]
};

}  // namespace nlptrain::nn
