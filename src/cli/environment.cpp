#include "nlptrain/cli/environment.h"

#include <fmt/format.h>

#include <boost/version.hpp>

#include "nlptrain/cli/version.h"
#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/core/system.h"
#include "nlptrain/io/hdf5_file.h"
#include "nlptrain/kernels/instruction_set.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/runtime.h"

namespace nlptrain::cli {
namespace {

Json main_versions() {
  return {{"nlptrain", program_version()},
          {"libtorch", ops::libtorch_version()},
          {"mpi", comm::mpi_version()},
          {"hdf5", io::hdf5_version()}};
}

}  // namespace

std::string describe_versions() {
  Json versions = main_versions();
  if (ops::gpu_backend()) versions.update(Json(ops::gpu_backend()->versions()));
  versions["boost"] = fmt::format("{}.{}.{}", BOOST_VERSION / 100'000, BOOST_VERSION / 100 % 1000,
                                  BOOST_VERSION % 100);
  std::string lines;
  for (const auto& [name, version] : versions.items())
    lines += fmt::format("{} {}\n", name, version.get<std::string>());
  return lines + fmt::format("options: {}\n", build_options());
}

Json describe_environment(int ranks, int threads) {
  Json fields = {{"versions", main_versions()},
                 {"hardware",
                  {{"device", "cpu"},
                   {"processor", processor_name()},
                   {"instruction_set", kernels::instruction_set()},
                   {"matrix_library", ops::product_library_name()},
                   {"host", host_name()},
                   {"ranks", ranks},
                   {"threads", threads},
                   {"precision", ops::name_of(ops::product_precision())}}}};
  if (const std::optional<ops::Gpu>& gpu = ops::current_gpu()) {
    fields["versions"].update(Json(ops::gpu_backend()->versions()));
    fields["hardware"].update(
        {{"device", "cuda"}, {"matrix_library", "libtorch"}, {"gpu", gpu->properties.name}});
  }
  return fields;
}

}  // namespace nlptrain::cli
