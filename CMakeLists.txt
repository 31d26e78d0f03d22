cmake_minimum_required(VERSION 3.25)
project(nlptrain VERSION 0.1.0 LANGUAGES CXX)

option(NLPTRAIN_WITH_CUDA "Train on GPUs; needs nvcc, and a CUDA build of LibTorch with its NCCL" OFF)
option(NLPTRAIN_WITH_DOWNLOADS "Download models; needs libcurl and OpenSSL" ON)
option(NLPTRAIN_WITH_ONEDNN "Faster matrix products on AMD processors; needs oneDNN" ON)
option(NLPTRAIN_BUILD_TESTS "Build the tests; needs GoogleTest" ON)
option(NLPTRAIN_BUILD_BENCHMARKS "Build the kernels' benchmarks; needs Google Benchmark" OFF)
option(NLPTRAIN_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${NLPTRAIN_WARNINGS_AS_ERRORS})
# The hot loops are vectorised by hand, so -O3 would only lengthen the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wno-missing-field-initializers>")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
if(NLPTRAIN_WITH_CUDA)
  include(CudaLanguage)
endif()
include(Dependencies)

add_subdirectory(src)
if(NLPTRAIN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(NLPTRAIN_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks/kernels)
endif()
