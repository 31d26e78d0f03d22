#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"

namespace nlptrain::testing {

/// A fresh folder that is removed with its contents at the end of the test.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }
  /// Writes a file, making its folders, and returns its path.
  fs::path write(const fs::path& name, std::string_view content) const;  // NOLINT(*-nodiscard)

 private:
  fs::path path_;
};

/// The message of the `Exception` that `work` throws. Throwing nothing fails the test.
template <class Exception = InputError, class Work>
std::string message_of(const Work& work) {
  try {
    work();
  } catch (const Exception& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

}  // namespace nlptrain::testing
