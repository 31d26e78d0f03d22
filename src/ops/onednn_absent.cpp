#include "nlptrain/core/error.h"
#include "nlptrain/ops/products.h"
#include "onednn.h"

namespace nlptrain::ops {
namespace {

[[noreturn]] void refuse_without_onednn() {
  throw Error("this build of nlptrain has no oneDNN");
}

}  // namespace

bool has_onednn() {
  return false;
}

bool onednn_has_bfloat16() {
  return false;
}

void multiply_float32(const RawProduct& /*product*/) {
  refuse_without_onednn();
}

void multiply_bfloat16(const RawProduct& /*product*/) {
  refuse_without_onednn();
}

void pack_bfloat16(const ProductOperand& /*right*/, std::int64_t /*depth*/,
                   std::int64_t /*columns*/, void* /*packed*/) {
  refuse_without_onednn();
}

std::int64_t packed_bytes(std::int64_t /*depth*/, std::int64_t /*columns*/) {
  refuse_without_onednn();
}

}  // namespace nlptrain::ops
