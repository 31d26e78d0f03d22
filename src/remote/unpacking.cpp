#include "unpacking.h"

#include <fnmatch.h>

#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/archive.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/decompressor.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/weights/model_zip.h"

namespace nlptrain::remote {
namespace {

std::vector<std::string> visible_entries(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && name != "__MACOSX") names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

// The folders from `top` down, as long as each is all that the one before holds.
std::vector<fs::path> lone_folders(const fs::path& top) {
  std::vector<fs::path> chain{top};
  while (true) {
    const std::vector<std::string> names = visible_entries(chain.back());
    if (names.size() != 1 || !fs::is_directory(chain.back() / names.front())) return chain;
    chain.push_back(chain.back() / names.front());
  }
}

std::string unpacked_name(const Address& address) {
  fs::path name = address.file_name();
  if (io::has_compressed_name(name)) name = name.stem();
  if (io::is_archive_name(name.native())) name = name.stem();
  return name.native().starts_with('.') ? "files" : name.native();
}

void decompress(const fs::path& file, const fs::path& destination) {
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 30U;
  io::Decompressor reader(file);
  OutputFile output(destination);
  std::string block(std::size_t{1} << 18U, '\0');
  std::uint64_t total = 0;
  while (const std::size_t count = reader.read(block)) {
    total += count;
    if (total > kMostBytes) throw InputError("{}: far too long for a vocabulary", file.string());
    output.write(std::string_view(block).substr(0, count));
  }
  output.close();
}

}  // namespace

bool is_archive(const Address& address, const fs::path& file) {
  if (address.is_archive || !io::extension_of(address.file_name()).empty())
    return address.is_archive;
  std::string magic(4, '\0');
  InputFile(file).read(magic);
  return magic == "PK\3\4";
}

void unpack(const Address& address, const fs::path& file, const fs::path& tree) {
  const fs::path top = tree / unpacked_name(address);
  if (!is_archive(address, file)) {
    decompress(file, top);
    return;
  }
  io::make_folder(top);
  io::unpack_archive(file, top, address.name());
  if (io::files_below(top).empty()) throw InputError("{}: the archive is empty", address.name());
  weights::verify_listed_checksums(lone_folders(top).back(), address.name());
}

fs::path start_in_archive(const Address& address, const fs::path& tree, bool takes_file) {
  const std::vector<fs::path> chain = lone_folders(tree);
  std::vector<std::string> names = visible_entries(chain.back());
  if (address.inner.empty()) {
    const bool is_lone_file = chain.size() == 1;
    return names.size() == 1 && (takes_file || is_lone_file) ? chain.back() / names.front()
                                                             : chain.back();
  }
  const std::string first(split(address.inner, "/").front());
  const auto matches = [&](const std::string& name) {
    return name == first || ::fnmatch(first.c_str(), name.c_str(), 0) == 0;
  };
  for (auto folder = chain.begin() + 1; folder != chain.end(); ++folder) {
    if (std::ranges::any_of(visible_entries(*folder), matches)) return *folder;
  }
  constexpr std::size_t kMostNamed = 12;
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.emplace_back("and more");
  }
  throw InputError("{}: the archive has no {}; it has: {}", address.name(), first,
                   join(names, ", "));
}

}  // namespace nlptrain::remote
