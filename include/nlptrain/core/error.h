#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string_view>
#include <utility>

namespace nlptrain {

/// A failure of the machine or of the run. The process exits with status 1.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A config or a file that the user has to mend. The process exits with status 2.
/// The message starts with the file and line, or with the key.
class InputError : public Error {
 public:
  using Error::Error;
};

/// Runs `work`, and puts `place`, a file or a key, before the message of any InputError from it.
template <class Work>
auto blaming(std::string_view place, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError("{}: {}", place, error.what());
  }
}

}  // namespace nlptrain
