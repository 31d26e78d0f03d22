#include "nlptrain/comm/mpi_session.h"

#include <array>
#include <cstdlib>
#include <filesystem>

#include "heartbeat.h"
#include "mpi_communicator.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"

namespace nlptrain::comm {
namespace {

constexpr double kSecondsToFailTogether = 4;

// Where /dev/shm is nearly full, moves Open MPI's shared memory to the job's temporary folder,
// because it would refuse to start. Must come before MPI does.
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

bool is_single_node_job() {
  if (const auto ranks = environment_variable("OMPI_COMM_WORLD_SIZE")) {
    return ranks == environment_variable("OMPI_COMM_WORLD_LOCAL_SIZE");
  }
  return !environment_variable("PMIX_RANK") && !environment_variable("PMI_RANK");
}

MPI_Comm copy_of_world() {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  return copy;
}

}  // namespace

struct MpiSession::State {
  MpiCommunicator world{copy_of_world()};
  // Used by `fail` alone, so that it cannot match a collective that other ranks are waiting in.
  MpiCommunicator failures{copy_of_world()};
  // Last, because from its start all calls to MPI must take turns.
  Heartbeat heartbeat{copy_of_world()};
};

MpiSession::MpiSession() {
  find_room_for_shared_memory();
  // On one node, spare Open MPI its search for networks, which is slow and can be noisy.
  if (is_single_node_job()) {
    ::setenv("OMPI_MCA_pml", "ob1", /*replace=*/0);
    // With no mpirun to clean up, a shared-memory segment would stay behind in /dev/shm.
    const bool is_launched = environment_variable("OMPI_COMM_WORLD_SIZE").has_value();
    // Open MPI 5 knows its `sm` as `vader` too, and Open MPI 4 only as that.
    ::setenv("OMPI_MCA_btl", is_launched ? "self,vader" : "self", /*replace=*/0);
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  state_ = std::make_unique<State>();
}

MpiSession::~MpiSession() {
  state_.reset();
  MPI_Finalize();
}

const Communicator& MpiSession::world() const {
  return state_->world;
}

// mpirun's ranks inherit the variable from the step that starts its daemons.
void MpiSession::require_whole_job() const {
  const std::string tasks = environment_variable("SLURM_STEP_NUM_TASKS").value_or("1");
  if (world().size() > 1 || tasks == "1" || environment_variable("OMPI_COMM_WORLD_SIZE")) return;
  throw InputError(
      "srun started {} tasks, but MPI sees a job of one rank, so each would work alone; launch "
      "with mpirun or srun --mpi=pmix. If they are meant to be separate, unset "
      "SLURM_STEP_NUM_TASKS",
      tasks);
}

void MpiSession::set_rank_timeout(double seconds) const {
  state_->heartbeat.set_timeout(seconds);
}

void MpiSession::note_step(std::int64_t step) const {
  state_->heartbeat.note_step(step);
}

int MpiSession::fail(int status, std::string_view message) const {
  const MpiCommunicator& ranks = state_->failures;
  end_start_up();  // Or a request to stop could end the process with another status.
  if (!ranks.meet(kSecondsToFailTogether)) abort(status, message);
  // The launcher kills all ranks as soon as one exits with an error, so log before releasing them.
  if (ranks.is_root()) log::failure(message);
  ranks.broadcast(std::as_writable_bytes(std::span(&status, 1)), 0);
  return status;
}

void MpiSession::abort(int status, std::string_view message) const {
  abort_job(status, fmt::format("{} (rank {} on {})", message, world().rank(), host_name()));
}

void log_stop(std::string_view cause) {
  end_start_up();
  try {
    log::info("stopped by {}; run the same command again to go on", cause);
  } catch (const Error& error) {
    log::failure(error.what());
  }
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  const std::scoped_lock lock(mpi_mutex());
  MPI_Get_library_version(text.data(), &length);
  return std::string(split(text.data(), ",").front());
}

}  // namespace nlptrain::comm
