#pragma once

#include <string>

namespace nlptrain::testing::simulated {

/// What the stand-in for NCCL knows of this process's simulated GPU.
struct Card {
  std::string identity;
  /// After running out of memory, LibTorch's cache holds all that there is until it is released.
  bool is_all_cached = false;
};

Card& card();

}  // namespace nlptrain::testing::simulated
