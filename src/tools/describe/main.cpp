// Writes the descriptions into the folder that it is given, or with --keys prints the key
// reference. It runs in the build, without MPI.

#include <cstdio>
#include <exception>
#include <string_view>

#include "descriptions.h"
#include "nlptrain/io/atomic_file.h"

int main(int count, char** words) {
  using namespace nlptrain;
  if (count != 2) return 2;
  try {
    if (std::string_view(words[1]) == "--keys") {
      return std::fputs(describe::key_reference().c_str(), stdout) < 0 ? 1 : 0;
    }
    const fs::path share = words[1];
    for (const auto& [name, content] :
         {std::pair("nlptrain/config.schema.json", describe::config_schema()),
          {"man/man1/nlptrain.1", describe::man_page()},
          {"bash-completion/completions/nlptrain", describe::bash_completion()}}) {
      io::make_folder((share / name).parent_path());
      io::write_file_atomically(share / name, content);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
