#pragma once

#include <cstddef>

namespace nlptrain::nn {

/// One pass through a stack, whose layers are [first, first + count) of the model's.
struct Traversal {
  std::size_t first = 0;
  std::size_t count = 0;
  bool is_backward = false;

  bool operator==(const Traversal&) const = default;
};

/// Has a layer's weights in place by the time that they are used.
class LayerSupply {
 public:
  LayerSupply() = default;
  LayerSupply(const LayerSupply&) = delete;
  LayerSupply& operator=(const LayerSupply&) = delete;
  virtual ~LayerSupply() = default;

  /// Called before the work of `layer`, and after all that of the layer before it.
  virtual void enter(const Traversal& traversal, std::size_t layer) = 0;
};

}  // namespace nlptrain::nn
