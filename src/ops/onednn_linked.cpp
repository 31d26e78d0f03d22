#include <oneapi/dnnl/dnnl.h>

#include <new>

#include "nlptrain/core/error.h"
#include "nlptrain/ops/products.h"
#include "onednn.h"

namespace nlptrain::ops {

bool has_onednn() {
  return true;
}

void multiply_with_onednn(const RawProduct& product) {
  const auto& [left, right, result, rows, columns, depth, accumulate] = product;
  const dnnl_status_t status =
      dnnl_sgemm(left.is_transposed ? 'T' : 'N', right.is_transposed ? 'T' : 'N', rows, columns,
                 depth, 1, left.stored.data, left.stored.stride, right.stored.data,
                 right.stored.stride, accumulate ? 1 : 0, result.data, result.stride);
  if (status == dnnl_out_of_memory) throw std::bad_alloc();
  if (status != dnnl_success) {
    throw Error("oneDNN failed with status {} on a product of {} x {} by {} x {}",
                static_cast<int>(status), rows, depth, depth, columns);
  }
}

}  // namespace nlptrain::ops
