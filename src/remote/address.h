#pragma once

#include <string>

#include "nlptrain/io/checksum.h"
#include "nlptrain/remote/config.h"
#include "nlptrain/remote/url.h"

namespace nlptrain::remote {

/// `LOCATION[/INNER][#sha256=HEX]`
struct Address {
  Url location;       ///< A file, a folder or an archive.
  std::string inner;  ///< A path or a glob in the archive, or a glob below the remote folder.
  bool is_archive = false;
  io::Checksum checksum;

  /// Looks at the disk, to tell a local archive from a folder with such a name.
  static Address parse(const std::string& text);

  [[nodiscard]] bool is_remote() const { return !location.scheme.empty(); }
  [[nodiscard]] bool has_checksum() const { return checksum.kind != io::Checksum::Kind::kNone; }
  /// The location, for messages.
  [[nodiscard]] std::string name() const;
  /// Its last part, fit to name a file.
  [[nodiscard]] std::string file_name() const;
};

/// The address that `dataset://NAME[/PART]` stands for. Any other text is returned as it is.
std::string expand_name(const std::string& text, const Config& config);

/// An InputError that gives the right spelling, if `path` is not there but starts with a set's
/// name.
void refuse_bare_name(const std::string& path, const Config& config);

}  // namespace nlptrain::remote
