#pragma once

#include <string_view>

#include "nlptrain/core/file.h"

/// The file that a command's `--output` names; `-` is standard output.
namespace nlptrain::app {

/// An InputError if it cannot be written, before the long wait rather than after it. Makes its
/// folder.
void check_output_file(const fs::path& output, const fs::path& input = {});

void write_output_file(const fs::path& output, std::string_view content);

}  // namespace nlptrain::app
