#include "nlptrain/kernels/instruction_set.h"

#include <hwy/targets.h>

namespace nlptrain::kernels {

std::string instruction_set() {
  return hwy::TargetName(hwy::SupportedAndGeneratedTargets().front());
}

bool has_bfloat16() {
  return (hwy::SupportedTargets() & (HWY_AVX3_SPR | HWY_AVX3_ZEN4 | HWY_NEON_BF16)) != 0;
}

void for_each_instruction_set(const std::function<void()>& work) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    work();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace nlptrain::kernels
