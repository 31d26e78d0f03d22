#include "output_file.h"

#include "nlptrain/core/error.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/url.h"

namespace nlptrain::app {

void check_output_file(const fs::path& output, const fs::path& input) {
  if (output == "-") return;
  if (output.empty()) throw InputError("--output must not be empty");
  if (!io::Url::parse(output.native()).scheme.empty())
    throw InputError("--output: expected a local file");
  std::error_code ignored;
  if (fs::is_directory(output)) throw InputError("--output: {} is a folder", output.string());
  if (fs::equivalent(output, input, ignored))
    throw InputError("--output: {} is the input too", output.string());
  io::make_folder(output.parent_path());
  const fs::path written = fs::exists(output) ? output : fs::absolute(output).parent_path();
  blaming("--output", [&] { io::require_writable(written); });
}

void write_output_file(const fs::path& output, std::string_view content) {
  // Renaming a file over a link or a device would replace that instead of writing to it.
  const bool is_special =
      output == "-" || (fs::exists(output) && !fs::is_regular_file(fs::symlink_status(output)));
  (is_special ? write_file : io::write_file_atomically)(output, content);
}

}  // namespace nlptrain::app
