#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "nlptrain/core/file.h"

namespace nlptrain::io {

/// While it lives, it follows how far this thread's `Decompressor`s have come in some files.
class ReadProgress {
 public:
  explicit ReadProgress(const std::vector<fs::path>& files);
  ReadProgress(const ReadProgress&) = delete;
  ReadProgress& operator=(const ReadProgress&) = delete;
  ~ReadProgress();

  /// Of the files' bytes.
  [[nodiscard]] double fraction() const;

  static void note(const std::string& file, std::uint64_t position);

 private:
  std::map<std::string, std::uint64_t> positions_;
  std::uint64_t total_ = 0;
  ReadProgress* outer_;
};

}  // namespace nlptrain::io
