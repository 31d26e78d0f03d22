#pragma once

#include <string>
#include <vector>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain {

/// Gathers InputErrors, so that the user can mend several at once.
class Mistakes {
 public:
  template <class Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const InputError& error) {
      if (count_++ < kMostShown) messages_.emplace_back(error.what());
    }
  }

  /// Throws them as one, a line each, if there are any.
  void raise() const {
    if (count_ == 0) return;
    throw InputError(
        "{}{}", join(messages_, "\n  "),
        count_ > kMostShown ? fmt::format("\n  and {} more", count_ - kMostShown) : "");
  }

 private:
  static constexpr std::size_t kMostShown = 8;

  std::vector<std::string> messages_;
  std::size_t count_ = 0;
};

}  // namespace nlptrain
