#pragma once

#include <cstdint>

#include "nlptrain/kernels/gpu/kernels.h"

/// What the GPU's kernels share. They are written against a `Team`, the threads of one block, so
/// that the tests can run the same source on a CPU. A team has `thread()` and `threads()`, and
/// `sum(x)` and `max(x)`, which all its threads must call and which give each the result.
namespace nlptrain::kernels::gpu {

/// Between float32 and the bits of a 16-bit type. Whoever runs the kernels defines these.
NLPTRAIN_PORTABLE float widen(Element element, std::uint16_t bits);
NLPTRAIN_PORTABLE std::uint16_t narrow(Element element, float value);

constexpr int kQuad = 4;

/// Neighbouring elements, which move in one instruction where they are aligned.
template <class Value>
struct alignas(kQuad * sizeof(Value)) QuadOf {
  std::array<Value, kQuad> values{};

  NLPTRAIN_PORTABLE Value& operator[](int lane) { return values[lane]; }
  NLPTRAIN_PORTABLE Value operator[](int lane) const { return values[lane]; }
};
using Quad = QuadOf<float>;

/// `count` elements of a row, from `column` on. The other lanes read as zero.
struct Place {
  std::int64_t column;
  int count;

  template <class Value>
  NLPTRAIN_PORTABLE bool is_whole(const Value* first) const {
    return count == kQuad && reinterpret_cast<std::uintptr_t>(first) % sizeof(QuadOf<Value>) == 0;
  }

  template <class Value>
  NLPTRAIN_PORTABLE QuadOf<Value> read(const Value* first) const {
    if (is_whole(first)) return *reinterpret_cast<const QuadOf<Value>*>(first);
    QuadOf<Value> quad;
    for (int lane = 0; lane < kQuad; ++lane) {
      if (lane < count) quad[lane] = first[lane];
    }
    return quad;
  }

  template <class Value>
  NLPTRAIN_PORTABLE void write(const QuadOf<Value>& quad, Value* first) const {
    if (is_whole(first)) {
      *reinterpret_cast<QuadOf<Value>*>(first) = quad;
      return;
    }
    for (int lane = 0; lane < kQuad; ++lane) {
      if (lane < count) first[lane] = quad[lane];
    }
  }

  /// From the row that starts at element `start`.
  [[nodiscard]] NLPTRAIN_PORTABLE Quad load(const Array& array, std::int64_t start = 0) const {
    Quad quad;
    if (array.data == nullptr) return quad;
    if (array.element == Element::kFloat32)
      return read(static_cast<const float*>(array.data) + start + column);
    const auto bits = read(static_cast<const std::uint16_t*>(array.data) + start + column);
    for (int lane = 0; lane < kQuad; ++lane) quad[lane] = widen(array.element, bits[lane]);
    return quad;
  }

  NLPTRAIN_PORTABLE void store(const Quad& quad, const Array& array, std::int64_t start) const {
    if (array.data == nullptr) return;
    if (array.element == Element::kFloat32) {
      write(quad, static_cast<float*>(array.data) + start + column);
      return;
    }
    QuadOf<std::uint16_t> bits;
    for (int lane = 0; lane < kQuad; ++lane) bits[lane] = narrow(array.element, quad[lane]);
    write(bits, static_cast<std::uint16_t*>(array.data) + start + column);
  }
};

/// Calls `work` with this thread's places in a row. They are the same in every call, so a thread
/// may read back what it has written without waiting for the others.
template <class Team, class Work>
NLPTRAIN_PORTABLE void for_each_quad(const Team& team, std::int64_t width, const Work& work) {
  for (std::int64_t column = std::int64_t{kQuad} * team.thread(); column < width;
       column += std::int64_t{kQuad} * team.threads()) {
    work(Place{column, width - column < kQuad ? static_cast<int>(width - column) : kQuad});
  }
}

/// One token's row of a mask.
class RowMask {
 public:
  NLPTRAIN_PORTABLE RowMask(const Mask& mask, std::int64_t token)
      : mask_(mask), key_(mask.keys == nullptr ? RandomKey() : mask.keys[token].with(mask.site)) {}

  /// 0 or 1 / (1 - rate).
  [[nodiscard]] NLPTRAIN_PORTABLE float factor(std::int64_t column) const {
    if (mask_.keys == nullptr) return 1;
    return key_.draw(static_cast<std::uint32_t>(column)) < mask_.threshold ? 0 : mask_.scale;
  }

 private:
  Mask mask_;
  RandomKey key_;
};

}  // namespace nlptrain::kernels::gpu
