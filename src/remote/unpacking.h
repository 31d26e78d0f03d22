#pragma once

#include <filesystem>

#include "address.h"

namespace nlptrain::remote {

/// Whether the file is an archive, by its address or else by its content.
bool is_archive(const Address& address, const std::filesystem::path& file);

/// Unpacks an archive or a compressed file into `tree`, under the address's name less its ending.
void unpack(const Address& address, const std::filesystem::path& file,
            const std::filesystem::path& tree);

/// The file or folder in an unpacked `tree` that the address's inner part starts from. With no such
/// part it is the innermost that holds everything, which may be a file only if `takes_file`.
std::filesystem::path start_in_archive(const Address& address, const std::filesystem::path& tree,
                                       bool takes_file);

}  // namespace nlptrain::remote
