# Makes `external::torch`, `external::torch_cuda`, `external::nccl` and `external::cublas` from one
# CUDA build of LibTorch. Other copies of these may lie beside the other dependencies, so this one's
# headers and libraries are put first.

set(NLPTRAIN_TORCH_DIR "" CACHE PATH "A CUDA build of LibTorch, or the folder of Python's torch")
if(NLPTRAIN_TORCH_DIR)
  set(torch_dir ${NLPTRAIN_TORCH_DIR})
else()
  find_path(torch_cuda_PREFIX lib/libtorch_cuda.so PATHS ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH)
  set(torch_dir ${torch_cuda_PREFIX})
endif()
if(NOT EXISTS ${torch_dir}/lib/libtorch_cuda.so)
  message(FATAL_ERROR "Set NLPTRAIN_TORCH_DIR to a folder that holds lib/libtorch_cuda.so. "
    "It is \"${NLPTRAIN_TORCH_DIR}\".")
endif()

# Only LibTorch's own headers: it also ships a copy of fmt's, which need not match our libfmt.
set(torch_headers ${PROJECT_BINARY_DIR}/libtorch-include)
file(MAKE_DIRECTORY ${torch_headers})
foreach(folder ATen c10 caffe2 torch)
  file(CREATE_LINK ${torch_dir}/include/${folder} ${torch_headers}/${folder} SYMBOLIC)
endforeach()

add_library(external::torch INTERFACE IMPORTED)
target_include_directories(external::torch INTERFACE ${torch_headers})
target_link_libraries(external::torch INTERFACE
  ${torch_dir}/lib/libtorch_cpu.so ${torch_dir}/lib/libc10.so)
# A directory's include paths precede those of linked targets. Targets without LibTorch keep the
# flags of a CPU build, and so share its compiler cache.
set_target_properties(external::torch PROPERTIES
  INTERFACE_USES_LIBTORCH ON COMPATIBLE_INTERFACE_BOOL USES_LIBTORCH)
include_directories(SYSTEM "$<$<BOOL:$<TARGET_PROPERTY:USES_LIBTORCH>>:${torch_headers}>")

add_library(external::torch_cuda INTERFACE IMPORTED)
# libtorch_cuda registers its kernels when it is loaded, so it is needed even if no symbol is.
target_link_libraries(external::torch_cuda INTERFACE
  "-Wl,--push-state,--no-as-needed,${torch_dir}/lib/libtorch_cuda.so,--pop-state"
  ${torch_dir}/lib/libc10_cuda.so external::torch CUDA::cudart)

# A wheel's NCCL is in a package beside it. Any other LibTorch uses its own, or the system's.
set(nccl_prefixes ${torch_dir}/../nvidia/nccl ${torch_dir})
find_library(nccl_LIBRARY libnccl.so.2 PATHS ${nccl_prefixes} PATH_SUFFIXES lib NO_DEFAULT_PATH)
find_library(nccl_LIBRARY libnccl.so.2 HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
cmake_path(GET nccl_LIBRARY PARENT_PATH nccl_library_dir)
find_path(nccl_INCLUDE_DIR nccl.h PATHS ${nccl_library_dir}/../include NO_DEFAULT_PATH)
find_path(nccl_INCLUDE_DIR nccl.h REQUIRED)
add_library(external::nccl INTERFACE IMPORTED)
target_include_directories(external::nccl INTERFACE ${nccl_INCLUDE_DIR})
target_link_libraries(external::nccl INTERFACE ${nccl_LIBRARY} CUDA::cudart)

# Likewise cuBLASLt, which must be of the same release as the cuBLAS that LibTorch loads.
set(cublas_name libcublasLt.so.${CUDAToolkit_VERSION_MAJOR})
set(cublas_prefixes
  ${torch_dir}/../nvidia/cu${CUDAToolkit_VERSION_MAJOR} ${torch_dir}/../nvidia/cublas ${torch_dir})
find_library(cublas_LIBRARY ${cublas_name} PATHS ${cublas_prefixes} PATH_SUFFIXES lib NO_DEFAULT_PATH)
find_library(cublas_LIBRARY ${cublas_name} HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
cmake_path(GET cublas_LIBRARY PARENT_PATH cublas_library_dir)
find_path(cublas_INCLUDE_DIR cublasLt.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${cublas_library_dir}/../include REQUIRED)
add_library(external::cublas INTERFACE IMPORTED)
target_include_directories(external::cublas INTERFACE ${cublas_INCLUDE_DIR})
target_link_libraries(external::cublas INTERFACE ${cublas_LIBRARY} CUDA::cudart)

# Our loops share LibTorch's pool of threads only if they use its OpenMP runtime.
file(GLOB torch_openmp ${torch_dir}/lib/libgomp*.so.1)
if(torch_openmp AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set_target_properties(OpenMP::OpenMP_CXX PROPERTIES INTERFACE_LINK_LIBRARIES ${torch_openmp})
endif()

# These precede MPI's run path and, being an RPATH, also LD_LIBRARY_PATH.
add_link_options(LINKER:--disable-new-dtags LINKER:-rpath,${torch_dir}/lib)
foreach(folder ${nccl_library_dir} ${cublas_library_dir})
  if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    add_link_options(LINKER:-rpath,${folder})
  endif()
endforeach()
