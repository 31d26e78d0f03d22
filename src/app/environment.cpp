#include "nlptrain/app/environment.h"

#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/core/system.h"
#include "nlptrain/io/hdf5_file.h"
#include "nlptrain/kernels/instruction_set.h"
#include "nlptrain/ops/runtime.h"

namespace nlptrain::app {

std::string program_version() {
  return NLPTRAIN_VERSION;
}

Json describe_environment(int ranks, int threads) {
  return {{"versions",
           {{"nlptrain", program_version()},
            {"libtorch", ops::libtorch_version()},
            {"mpi", comm::mpi_version()},
            {"hdf5", io::hdf5_version()}}},
          {"hardware",
           {{"device", "cpu"},
            {"processor", processor_name()},
            {"instruction_set", kernels::instruction_set()},
            {"matrix_library", ops::product_library_name()},
            {"host", host_name()},
            {"ranks", ranks},
            {"threads", threads}}}};
}

}  // namespace nlptrain::app
