#pragma once

#include <string>

#include "nlptrain/io/checksum.h"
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
  /// The location, for messages.
  [[nodiscard]] std::string name() const;
  /// Its last part, fit to name a file.
  [[nodiscard]] std::string file_name() const;
};

}  // namespace nlptrain::remote
