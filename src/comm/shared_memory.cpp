#include "shared_memory.h"

#include <mpi.h>

#include <cstdlib>
#include <filesystem>

#include "nlptrain/core/system.h"

namespace nlptrain::comm {

void find_room_for_shared_memory() {
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 5
  constexpr const char* kBackingFolder = "OMPI_MCA_btl_vader_backing_directory";
#else
  constexpr const char* kBackingFolder = "OMPI_MCA_btl_sm_backing_directory";
#endif
  // Each rank wants 16 MiB to be free, but touches under one, as those that start sooner will.
  constexpr std::uintmax_t kWantedMebibytes = 17;
  const auto ranks_on_node = environment_variable("OMPI_COMM_WORLD_LOCAL_SIZE");
  const auto job_folder = environment_variable("PMIX_SERVER_TMPDIR");
  if (!ranks_on_node || !job_folder) return;
  std::error_code absent;
  const std::uintmax_t free_mebibytes = std::filesystem::space("/dev/shm", absent).available >> 20U;
  if (absent ||
      free_mebibytes < kWantedMebibytes + std::strtoul(ranks_on_node->c_str(), nullptr, 10))
    ::setenv(kBackingFolder, job_folder->c_str(), /*replace=*/0);
}

}  // namespace nlptrain::comm
