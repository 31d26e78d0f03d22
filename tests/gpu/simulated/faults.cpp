#include "gpu/simulated/faults.h"

#include "nlptrain/core/system.h"

namespace nlptrain::testing::simulated {
namespace {

std::string& planted() {
  static std::string fault = environment_variable("NLPTRAIN_SIMULATED_FAULT").value_or("");
  return fault;
}

}  // namespace

bool has_fault(std::string_view fault) {
  return planted() == fault;
}

void plant_fault(std::string fault) {
  planted() = std::move(fault);
}

}  // namespace nlptrain::testing::simulated
