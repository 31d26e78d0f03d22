# The variant for NVIDIA GPUs, with a g++ that nvcc accepts.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
cxx_compiler: [gxx]
cxx_compiler_version: ["14"]
cuda_compiler: [cuda-nvcc]
cuda_compiler_version: ["13.0"]
