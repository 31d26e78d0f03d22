#pragma once

#include <cstdint>
#include <filesystem>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/core/random.h"

namespace nlptrain::tasks {

enum class Purpose : std::uint8_t {
  kTrain,
  kEvaluate,  ///< The training split is not read, and no weight may be random.
  kPredict,   ///< Likewise, and only the test split is read, once.
};

/// What a task is set up with. It hands `ranks` to loaders, and keeps no hold on it afterwards.
struct Context {
  const comm::Communicator& ranks;
  Purpose purpose = Purpose::kTrain;
  std::int64_t seed = 0;
  std::filesystem::path cache_folder;

  [[nodiscard]] RandomKey weights_key() const { return RandomKey(seed).with("weights"); }
};

}  // namespace nlptrain::tasks
