#include "nlptrain/core/error.h"
#include "nlptrain/ops/products.h"
#include "onednn.h"

namespace nlptrain::ops {

bool has_onednn() {
  return false;
}

void multiply_with_onednn(const RawProduct& /*product*/) {
  throw Error("this build of nlptrain has no oneDNN");
}

}  // namespace nlptrain::ops
