#pragma once

#include <cstdint>
#include <string_view>

namespace nlptrain {

/// A counter-based random generator: every draw is a pure function of a key and a counter.
///
/// Keys are derived along a path such as seed, epoch, example, position, site. A draw thus depends
/// on what it is for and not on which rank makes it or when, and there is no state to save.
/// Checkpoints rely on these exact functions.
class RandomKey {
 public:
  /// The odd multipliers of `draw`, which vector kernels repeat lane by lane.
  static constexpr std::uint32_t kCounterMultiplier = 0x9e3779b1U;
  static constexpr std::uint32_t kFirstMultiplier = 0x7feb352dU;
  static constexpr std::uint32_t kSecondMultiplier = 0x846ca68bU;

  constexpr RandomKey() = default;
  constexpr explicit RandomKey(std::uint64_t seed) : bits_(mix(seed)) {}

  [[nodiscard]] constexpr RandomKey with(std::uint64_t index) const {
    return RandomKey(bits_ ^ mix(~index));
  }

  [[nodiscard]] constexpr RandomKey with(std::string_view name) const {
    RandomKey key = with(name.size());
    for (const char letter : name) key = key.with(static_cast<unsigned char>(letter));
    return key;
  }

  [[nodiscard]] constexpr std::uint64_t bits() const { return bits_; }
  [[nodiscard]] constexpr std::uint32_t low() const { return static_cast<std::uint32_t>(bits_); }
  [[nodiscard]] constexpr std::uint32_t high() const {
    return static_cast<std::uint32_t>(bits_ >> 32U);
  }

  /// 32 random bits, from 32-bit arithmetic alone so that dropout masks vectorise.
  [[nodiscard]] constexpr std::uint32_t draw(std::uint32_t counter) const {
    std::uint32_t x = counter * kCounterMultiplier + low();
    x = (x ^ (x >> 16U)) * kFirstMultiplier;
    x = (x ^ (x >> 15U) ^ high()) * kSecondMultiplier;
    return x ^ (x >> 16U);
  }

  /// A whole number in [0, bound).
  [[nodiscard]] constexpr std::uint64_t below(std::uint64_t bound) const { return bits_ % bound; }
  /// A number in [0, 1).
  [[nodiscard]] double fraction() const { return static_cast<double>(bits_ >> 11U) * 0x1p-53; }

 private:
  // The SplitMix64 step.
  static constexpr std::uint64_t mix(std::uint64_t x) {
    x += 0x9e3779b97f4a7c15ULL;
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31U);
  }

  std::uint64_t bits_ = 0;
};

}  // namespace nlptrain
