#pragma once

#include <functional>
#include <string>

namespace nlptrain::kernels {

/// The vector instructions that the kernels use on this processor, such as "AVX2".
std::string instruction_set();

/// Whether this processor has instructions that multiply bfloat16 numbers.
bool has_bfloat16();

/// Runs `work` once with each instruction set that is built in and that this processor has.
/// For tests: it switches the kernels of the whole process.
void for_each_instruction_set(const std::function<void()>& work);

}  // namespace nlptrain::kernels
