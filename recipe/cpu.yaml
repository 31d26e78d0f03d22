# The variant for CPUs. On conda-forge, its global pinning would supply these.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
cxx_compiler: [gxx]
cxx_compiler_version: ["16"]
cuda_compiler_version: [None]
