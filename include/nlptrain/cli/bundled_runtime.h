#pragma once

namespace nlptrain::cli {

/// Where the libraries are an installation's own copies, tells them where their files are, since
/// each knows only the folder that it came from. Must come before MPI starts.
void locate_bundled_runtime();

}  // namespace nlptrain::cli
