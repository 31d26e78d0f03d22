#pragma once

#include <optional>
#include <string_view>
#include <vector>
#include "nlptrain/io/atomic_file.h"

/// The file that a command's `--output` names; `-` is standard output.
namespace nlptrain::cli {

/// An InputError if it cannot be written, or is one of the files that are `read`: before the long
/// wait rather than after it. Makes its folder.
void check_output_file(const fs::path& output, const std::vector<fs::path>& read = {});

/// Where to write, so that the output is whole or absent, and private until it is whole.
class OutputTarget {
 public:
  explicit OutputTarget(const fs::path& output);

  [[nodiscard]] const fs::path& path() const { return staged_ ? staged_->path() : output_; }
  void publish();

 private:
  fs::path output_;
  std::optional<io::Staged> staged_;
  fs::perms permissions_ = fs::perms::none;
};

void write_output_file(const fs::path& output, std::string_view content);

}  // namespace nlptrain::cli
