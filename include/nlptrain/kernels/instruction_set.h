#pragma once

#include <functional>
#include <string>

namespace nlptrain::kernels {

/// The vector instructions that the kernels use on this processor, such as "AVX2".
std::string instruction_set();

/// Runs `work` once with each instruction set that is built in and that this processor has.
/// For tests: it switches the kernels of the whole process.
void for_each_instruction_set(const std::function<void()>& work);

}  // namespace nlptrain::kernels
