#pragma once

#include <string>

namespace nlptrain::remote {

struct MlflowConfig {
  std::string uri;  ///< Empty for no tracking.
  std::string experiment = "nlptrain";
};

}  // namespace nlptrain::remote
