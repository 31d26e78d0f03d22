#include "nlptrain/cli/bundled_runtime.h"

#include <cstdlib>

#include "nlptrain/core/file.h"
#include "nlptrain/core/system.h"

namespace nlptrain::cli {

void locate_bundled_runtime() {
  const fs::path runtime = program_path().parent_path().parent_path() / "lib" / "nlptrain";
  std::error_code ignored;
  // A build with a site's libraries may have been installed over one with its own.
  if (!fs::exists(runtime, ignored) ||
      read_file("/proc/self/maps").find(fs::canonical(runtime).native() + "/") == std::string::npos)
    return;
  for (const char* name : {"OPAL_PREFIX", "PMIX_PREFIX", "PRTE_PREFIX"})
    ::setenv(name, runtime.c_str(), /*replace=*/1);
  ::setenv("OPENSSL_CONF", (runtime / "ssl/openssl.cnf").c_str(), /*replace=*/0);
  ::setenv("SSL_CERT_FILE", (runtime / "ssl/cacert.pem").c_str(), /*replace=*/0);
}

}  // namespace nlptrain::cli
