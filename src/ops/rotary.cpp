#include "nlptrain/kernels/rotary.h"

#include "autograd.h"
#include "gpu/operations.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/reference.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::ops {
namespace {

at::Tensor turned(const at::Tensor& matrix, const Rotation& rotation, std::int64_t heads,
                  float direction) {
  const at::Tensor input = matrix.contiguous();
  const at::Tensor output = fresh_like(input);
  const std::int64_t size = 2 * rotation.cosines.size(1);
  const std::int64_t width = input.size(1);
  if (!input.is_cpu()) {
    gpu::launch(kernels::gpu::Rotate{.input = gpu::array_of(input),
                                     .output = gpu::array_of(output),
                                     .cosines = gpu::array_of(rotation.cosines),
                                     .sines = gpu::array_of(rotation.sines),
                                     .all_heads = static_cast<int>(width / size),
                                     .heads = static_cast<int>(heads),
                                     .size = static_cast<int>(size),
                                     .direction = direction},
                {input.size(0), width / 2});
    return output;
  }
  constexpr std::int64_t kRowsAtOnce = 32;
  const kernels::Rotate op{.input = floats_of(input).data(),
                           .output = floats_of(output).data(),
                           .cosines = floats_of(rotation.cosines).data(),
                           .sines = floats_of(rotation.sines).data(),
                           .heads = heads,
                           .size = size,
                           .direction = direction};
  parallel_blocks(input.size(0), kRowsAtOnce, [&](std::int64_t begin, std::int64_t end) {
    kernels::rotate({begin, end, width}, op);
  });
  return output;
}

}  // namespace

at::Tensor rotate(const at::Tensor& projected, const Rotation& rotation, std::int64_t heads) {
  if (!projected.is_cpu()) {
    gpu::test_rotate(projected, rotation, heads);
  } else if (!is_fusable(projected)) {
    return reference::rotate(projected, rotation, heads);
  }
  return with_backward({untracked([&] { return turned(projected, rotation, heads, 1); })},
                       {projected}, {}, [rotation, heads](const Tensors& grads) {
                         return Tensors{turned(grads[0], rotation, heads, -1)};
                       })[0];
}

}  // namespace nlptrain::ops
