#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "nlptrain/remote/config.h"

namespace nlptrain::remote {

class Bucket;

/// A folder in S3 that results are copied to.
class Destination {
 public:
  /// Makes sure that it can be written to, and leaves nothing there. If not, an InputError says
  /// what is wrong.
  Destination(const std::string& address, const Config& config);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  /// Copies these files of `folder`, in order.
  void copy(const std::filesystem::path& folder, const std::vector<std::string>& names);

 private:
  std::unique_ptr<Bucket> bucket_;
  std::string prefix_;
};

}  // namespace nlptrain::remote
