#pragma once

/// Marks code that nvcc compiles for the GPU, and any other compiler for the CPU.
#ifdef __CUDACC__
#define NLPTRAIN_PORTABLE __device__ __forceinline__
#else
#define NLPTRAIN_PORTABLE inline
#endif
