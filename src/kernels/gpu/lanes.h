#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "nlptrain/kernels/gpu/kernels.h"

/// Before a loop whose index must be known when compiling, so that lanes can stay in registers.
#ifdef __CUDACC__
#define NLPTRAIN_UNROLL _Pragma("unroll")
#else
#define NLPTRAIN_UNROLL
#endif

/// How the GPU's kernels reach memory. They are written against a `Team`, the threads of one block,
/// so that the tests can run the same source on a CPU. A team has `thread()` and `threads()`, and
/// `sum(x)` and `max(x)`, which all its threads must call and which give each the result. `sum`
/// also takes several lanes at once. After `meet()`, each sees what the others have written.
namespace nlptrain::kernels::gpu {

constexpr std::size_t kWidestAccess = 16;

/// Neighbouring elements, which move in one or two instructions.
template <class Value, int kCount>
struct alignas(std::min(kCount * sizeof(Value), kWidestAccess)) Lanes {
  std::array<Value, kCount> values{};

  NLPTRAIN_PORTABLE Value& operator[](int lane) { return values[lane]; }
  NLPTRAIN_PORTABLE Value operator[](int lane) const { return values[lane]; }
};

template <int kCount>
using Floats = Lanes<float, kCount>;
template <int kCount>
using Words = Lanes<std::uint32_t, kCount>;

// Whoever runs the kernels defines these.

/// From the bits of a 16-bit type, and to those of two, with `first` in the low half.
NLPTRAIN_PORTABLE float widen(Element element, std::uint16_t bits);
NLPTRAIN_PORTABLE std::uint32_t narrow(Element element, float first, float second);
/// Right to a few units in the last place.
NLPTRAIN_PORTABLE float quick_exp(float x);
NLPTRAIN_PORTABLE float quick_reciprocal(float x);
/// Atomic among all blocks.
NLPTRAIN_PORTABLE void add_to(float* target, float value);
NLPTRAIN_PORTABLE void add_to(float* aligned_target, const Floats<4>& values);

/// The array from its element `start` on.
NLPTRAIN_PORTABLE Array from(const Array& array, std::int64_t start) {
  if (array.data == nullptr) return array;
  const std::int64_t bytes = array.element == Element::kFloat32 ? 4 : 2;
  return {static_cast<char*>(array.data) + start * bytes, array.element};
}

/// The columns of a row that a team shares, in places of `kLanes`.
template <int kLanes>
struct Columns {
  /// `stride` is what the rows' starts in the arrays are multiples of.
  template <class... Arrays>
  NLPTRAIN_PORTABLE Columns(std::int64_t count, std::int64_t stride, const Arrays&... arrays)
      : end(static_cast<int>(count)),
        are_aligned(stride % kLanes == 0 &&
                    (reinterpret_cast<std::uintptr_t>(arrays.data) | ...) % kWidestAccess == 0) {}

  int begin = 0;
  int end;
  bool are_aligned;
};

/// A thread's elements of a row: all the lanes from an aligned `column` on.
template <int kLanes>
struct WholePlace {
  int column;

  NLPTRAIN_PORTABLE static bool has(int /*lane*/) { return true; }

  /// All are asked for before any is converted, so that their latencies overlap.
  template <class... Arrays>
  [[nodiscard]] NLPTRAIN_PORTABLE auto load(const Arrays&... rows) const {
    const std::array<Fetched, sizeof...(rows)> fetched{fetch(rows)...};
    std::array<Floats<kLanes>, sizeof...(rows)> loaded;
    for (std::size_t i = 0; i < loaded.size(); ++i) loaded[i] = convert(fetched[i]);
    return loaded;
  }

  NLPTRAIN_PORTABLE void store(const Floats<kLanes>& values, const Array& row) const {
    if (row.data == nullptr) return;
    if (row.element == Element::kFloat32) {
      Words<kLanes> words;
      for (int lane = 0; lane < kLanes; ++lane)
        words[lane] = std::bit_cast<std::uint32_t>(values[lane]);
      words_in<kLanes>(row) = words;
      return;
    }
    Words<kLanes / 2> pairs;
    for (int i = 0; i < kLanes / 2; ++i)
      pairs[i] = narrow(row.element, values[2 * i], values[2 * i + 1]);
    words_in<kLanes / 2>(row) = pairs;
  }

  /// To a float32 row that other blocks add to as well.
  NLPTRAIN_PORTABLE void add(const Floats<kLanes>& values, const Array& row) const {
    if (row.data == nullptr) return;
    for (int i = 0; i < kLanes; i += 4) {
      add_to(static_cast<float*>(row.data) + column + i,
             Floats<4>{{values[i], values[i + 1], values[i + 2], values[i + 3]}});
    }
  }

 private:
  struct Fetched {
    Words<kLanes> words;
    Element element;
  };

  template <int kWords>
  [[nodiscard]] NLPTRAIN_PORTABLE Words<kWords>& words_in(const Array& row) const {
    return static_cast<Words<kWords>*>(row.data)[static_cast<unsigned>(column) / kLanes];
  }

  [[nodiscard]] NLPTRAIN_PORTABLE Fetched fetch(const Array& row) const {
    Fetched fetched{{}, row.element};
    if (row.data != nullptr && row.element == Element::kFloat32)
      fetched.words = words_in<kLanes>(row);
    if (row.data != nullptr && row.element != Element::kFloat32) {
      const Words<kLanes / 2> pairs = words_in<kLanes / 2>(row);
      for (int i = 0; i < kLanes / 2; ++i) fetched.words[i] = pairs[i];
    }
    return fetched;
  }

  NLPTRAIN_PORTABLE static Floats<kLanes> convert(const Fetched& fetched) {
    Floats<kLanes> values;
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto half = static_cast<std::uint16_t>(fetched.words[lane / 2] >> (lane % 2 * 16));
      values[lane] = fetched.element == Element::kFloat32
                         ? std::bit_cast<float>(fetched.words[lane])
                         : widen(fetched.element, half);
    }
    return values;
  }
};

/// As `WholePlace`, for `count` elements that need not be aligned. The other lanes read as zero.
template <int kLanes>
struct RaggedPlace {
  int column;
  int count;

  [[nodiscard]] NLPTRAIN_PORTABLE bool has(int lane) const { return lane < count; }

  template <class... Arrays>
  [[nodiscard]] NLPTRAIN_PORTABLE auto load(const Arrays&... rows) const {
    return std::array<Floats<kLanes>, sizeof...(rows)>{load_one(rows)...};
  }

  NLPTRAIN_PORTABLE void store(const Floats<kLanes>& values, const Array& row) const {
    if (row.data == nullptr) return;
    for (int lane = 0; lane < kLanes; ++lane) {
      if (!has(lane)) continue;
      if (row.element == Element::kFloat32) {
        static_cast<float*>(row.data)[column + lane] = values[lane];
      } else {
        static_cast<std::uint16_t*>(row.data)[column + lane] =
            static_cast<std::uint16_t>(narrow(row.element, values[lane], 0));
      }
    }
  }

  NLPTRAIN_PORTABLE void add(const Floats<kLanes>& values, const Array& row) const {
    if (row.data == nullptr) return;
    for (int lane = 0; lane < kLanes; ++lane) {
      if (has(lane)) add_to(static_cast<float*>(row.data) + column + lane, values[lane]);
    }
  }

 private:
  [[nodiscard]] NLPTRAIN_PORTABLE Floats<kLanes> load_one(const Array& row) const {
    Floats<kLanes> values;
    if (row.data == nullptr) return values;
    if (row.element == Element::kFloat32) return read(static_cast<const float*>(row.data));
    const auto bits = read(static_cast<const std::uint16_t*>(row.data));
    for (int lane = 0; lane < kLanes; ++lane) values[lane] = widen(row.element, bits[lane]);
    return values;
  }

  template <class Value>
  NLPTRAIN_PORTABLE Lanes<Value, kLanes> read(const Value* row) const {
    Lanes<Value, kLanes> values;
    for (int lane = 0; lane < kLanes; ++lane) {
      if (has(lane)) values[lane] = row[column + lane];
    }
    return values;
  }
};

/// Calls `work` with this thread's places in a row. They are the same in every call, so a thread
/// may read back what it has written without waiting for the others.
template <class Team, int kLanes, class Work>
NLPTRAIN_PORTABLE void for_each_place(const Team& team, const Columns<kLanes>& columns,
                                      const Work& work) {
  const int step = kLanes * team.threads();
  int column = columns.begin + kLanes * team.thread();
  for (; columns.are_aligned && column + kLanes <= columns.end; column += step)
    work(WholePlace<kLanes>{column});
  for (; column < columns.end; column += step)
    work(RaggedPlace<kLanes>{column, columns.end - column});
}

}  // namespace nlptrain::kernels::gpu
