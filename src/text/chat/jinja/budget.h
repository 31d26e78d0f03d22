#pragma once

#include <cstddef>

namespace nlptrain::text::jinja {

/// What this thread's render may still do, in bytes made or read. Nothing is given back, so it
/// bounds time and memory alike. No clock is read, so all ranks agree on what is too much.
class Budget {
 public:
  Budget();
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

  /// Adds room for working on all that was spent so far, which is the input.
  void allow_for_input();

  /// An InputError if this thread's budget does not cover it.
  static void spend(std::size_t count, std::size_t bytes_each = 1);
  /// For evaluating a node, or making or visiting an item.
  static void step(std::size_t count = 1) { spend(count, 64); }

 private:
  static constexpr std::size_t kBase = std::size_t{256} << 20U;

  std::size_t left_ = kBase;
};

/// One level of a recursion, which `depth` counts. An InputError beyond `most`.
class Descent {
 public:
  Descent(int& depth, int most);
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  int& depth_;
};

void require_depth(int depth, int most);

}  // namespace nlptrain::text::jinja
