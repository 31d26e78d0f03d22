#pragma once

#include <optional>

namespace nlptrain {

/// The width of the terminal that shows standard error, also through `mpirun`; none for a file or
/// a pipe.
std::optional<int> terminal_columns();

}  // namespace nlptrain
