#include "support/scratch.h"

#include <cstdlib>

namespace nlptrain::testing {

Scratch::Scratch() {
  std::string name = fs::temp_directory_path() / "nlptrain-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw Error("{}: {}", name, system_error_text());
  path_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path Scratch::write(const fs::path& name, std::string_view content) const {
  const fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  write_file(file, content);
  return file;
}

}  // namespace nlptrain::testing
