#pragma once

namespace nlptrain::ops {

/// From now on, large CPU tensors take their memory from a BlockPool.
void pool_large_tensors();

}  // namespace nlptrain::ops
