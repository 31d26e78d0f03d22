# One static library per folder, lowest level first. docs/architecture.md gives the levels.
function(nlptrain_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE;EXCLUDE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
  list(REMOVE_ITEM sources ${arg_EXCLUDE})
  cmake_path(GET folder FILENAME name)
  add_library(nlptrain_${name} STATIC ${sources})
  add_library(nlptrain::${name} ALIAS nlptrain_${name})
  target_include_directories(nlptrain_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(nlptrain_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  nlptrain_compile_by_folder(nlptrain_${name})
endfunction()

nlptrain_library(core
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE spdlog::spdlog external::utf8proc external::xxhash OpenMP::OpenMP_CXX)

nlptrain_library(comm EXCLUDE comm/nccl_group.cpp
  PUBLIC nlptrain::core PRIVATE MPI::MPI_CXX OpenMP::OpenMP_CXX Threads::Threads)
nlptrain_library(kernels EXCLUDE kernels/gpu/cublas_product.cpp
  PUBLIC nlptrain::core PRIVATE hwy::hwy)
target_include_directories(nlptrain_kernels PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
# Highway includes each source again for every instruction set.
set_target_properties(nlptrain_kernels PROPERTIES UNITY_BUILD OFF)
# Built: AVX-512, AVX2, NEON and a baseline. The other x86 variants add nothing for floats, and the
# kernels keep vectors in arrays, which length-agnostic instruction sets forbid.
target_compile_definitions(nlptrain_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR))")
nlptrain_library(config PUBLIC nlptrain::core)
nlptrain_library(io EXCLUDE io/sha_absent.cpp io/sha_openssl.cpp
  PUBLIC nlptrain::core PRIVATE external::archive external::hdf5 external::zlib)
nlptrain_library(text PUBLIC nlptrain::core PRIVATE Boost::headers external::pcre2 external::utf8proc)
nlptrain_library(metrics PUBLIC nlptrain::core PRIVATE external::utf8proc)
nlptrain_library(telemetry PUBLIC nlptrain::core PRIVATE Boost::headers)

nlptrain_library(records EXCLUDE records/parquet_absent.cpp records/parquet_records.cpp
  PUBLIC nlptrain::io PRIVATE external::iconv)
if(NLPTRAIN_WITH_PARQUET)
  target_sources(nlptrain_records PRIVATE records/parquet_records.cpp)
  target_link_libraries(nlptrain_records PRIVATE external::parquet)
else()
  target_sources(nlptrain_records PRIVATE records/parquet_absent.cpp)
endif()
nlptrain_library(weights PUBLIC nlptrain::io)

set(unused_s3 remote/s3_absent.cpp)
if(NOT NLPTRAIN_WITH_S3)
  file(GLOB unused_s3 RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} remote/s3/*.cpp)
endif()
nlptrain_library(remote EXCLUDE remote/http_absent.cpp remote/http_curl.cpp ${unused_s3}
  PUBLIC nlptrain::comm nlptrain::records nlptrain::weights
  PRIVATE Boost::url $<TARGET_NAME_IF_EXISTS:external::aws>)
if(NLPTRAIN_WITH_DOWNLOADS)
  target_sources(nlptrain_io PRIVATE io/sha_openssl.cpp)
  target_link_libraries(nlptrain_io PRIVATE OpenSSL::Crypto)
  target_sources(nlptrain_remote PRIVATE remote/http_curl.cpp)
  target_link_libraries(nlptrain_remote PRIVATE CURL::libcurl)
else()
  target_sources(nlptrain_io PRIVATE io/sha_absent.cpp)
  target_sources(nlptrain_remote PRIVATE remote/http_absent.cpp)
endif()
nlptrain_library(tools/report PUBLIC nlptrain::records PRIVATE nlptrain::metrics nlptrain::telemetry)

nlptrain_library(data PUBLIC nlptrain::remote nlptrain::text PRIVATE nlptrain::metrics)
nlptrain_library(runs PUBLIC nlptrain::report nlptrain::weights)
nlptrain_library(tools/sweep
  PUBLIC nlptrain::runs nlptrain::remote nlptrain::metrics nlptrain::telemetry)

nlptrain_precompile(small_headers
  TARGETS nlptrain_config nlptrain_io nlptrain_text nlptrain_metrics nlptrain_telemetry
    nlptrain_records nlptrain_weights nlptrain_remote nlptrain_report nlptrain_data nlptrain_runs
    nlptrain_sweep)
if(NLPTRAIN_SANITIZE)
  set_target_properties(nlptrain_kernels PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

nlptrain_library(ops
  EXCLUDE ops/onednn_absent.cpp ops/onednn_linked.cpp ops/gpu/absent_backend.cpp ops/gpu/cuda_backend.cpp)
if(NLPTRAIN_WITH_ONEDNN)
  target_sources(nlptrain_ops PRIVATE ops/onednn_linked.cpp)
  # Before LibTorch, which has a oneDNN of its own. Loaded after it, ours falls back to a product
  # that is over three times as slow.
  target_link_libraries(nlptrain_ops PRIVATE external::onednn)
else()
  target_sources(nlptrain_ops PRIVATE ops/onednn_absent.cpp)
endif()
target_link_libraries(nlptrain_ops PUBLIC nlptrain::data nlptrain::kernels external::torch)
if(NLPTRAIN_WITH_CUDA)
  # Apart from their folders' libraries, which thus compile alike, and once, with and without CUDA.
  add_library(nlptrain_cuda STATIC
    comm/nccl_group.cpp kernels/gpu/cublas_product.cpp kernels/gpu/launch.cu)
  target_include_directories(nlptrain_cuda PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(nlptrain_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
  target_link_libraries(nlptrain_cuda PRIVATE nlptrain::comm external::cublas external::nccl CUDA::cudart)
  target_sources(nlptrain_ops PRIVATE ops/gpu/cuda_backend.cpp)
  target_link_libraries(nlptrain_ops PRIVATE nlptrain_cuda external::torch_cuda)
else()
  target_sources(nlptrain_ops PRIVATE ops/gpu/absent_backend.cpp)
endif()
nlptrain_library(nn PUBLIC nlptrain::ops)
nlptrain_library(models PUBLIC nlptrain::nn)
# Families are small, and each has its own namespace, so all are compiled as one file.
set_target_properties(nlptrain_models PROPERTIES UNITY_BUILD_MODE BATCH UNITY_BUILD_BATCH_SIZE 0)
nlptrain_library(parallel PUBLIC nlptrain::nn)
nlptrain_library(optim PUBLIC nlptrain::parallel)
nlptrain_library(decode PUBLIC nlptrain::ops)
nlptrain_library(checkpoint PUBLIC nlptrain::optim nlptrain::runs)
nlptrain_library(train PUBLIC nlptrain::checkpoint nlptrain::metrics nlptrain::telemetry)
# Out of turn, because it takes longest and would otherwise be left to compile alone at the end.
nlptrain_library(cli EXCLUDE cli/main.cpp
  PUBLIC nlptrain::tasks nlptrain::bench nlptrain::check nlptrain::sweep
  PRIVATE Boost::program_options yaml-cpp::yaml-cpp)
nlptrain_library(tasks PUBLIC nlptrain::config nlptrain::train nlptrain::models nlptrain::decode)
nlptrain_library(tools/bench PUBLIC nlptrain::train)
nlptrain_library(tools/check PUBLIC nlptrain::train)
set(build_options "")
foreach(option CUDA DOWNLOADS S3 PARQUET ONEDNN)
  string(TOLOWER ${option} name)
  list(APPEND build_options "$<IF:$<BOOL:${NLPTRAIN_WITH_${option}}>,+,->${name}")
endforeach()
list(JOIN build_options " " build_options)
set_source_files_properties(cli/version.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_DEFINITIONS
  "NLPTRAIN_VERSION=\"${PROJECT_VERSION}\";NLPTRAIN_BUILD_OPTIONS=\"${build_options}\"")
nlptrain_library(tools/describe EXCLUDE tools/describe/main.cpp PUBLIC nlptrain::cli)
nlptrain_precompile_libtorch(source_headers TARGETS nlptrain_ops nlptrain_nn nlptrain_models nlptrain_optim
  nlptrain_decode nlptrain_train nlptrain_tasks nlptrain_bench nlptrain_check nlptrain_cli
  nlptrain_parallel nlptrain_checkpoint nlptrain_describe)

add_executable(nlptrain cli/main.cpp)
target_link_libraries(nlptrain PRIVATE nlptrain::cli)
set_target_properties(nlptrain PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The program looks for these here, relative to itself.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/nlptrain)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/share/datasets.json
  ${PROJECT_BINARY_DIR}/share/nlptrain/datasets.json SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/share/nlptrain/configs SYMBOLIC)

add_executable(nlptrain-describe tools/describe/main.cpp)
target_link_libraries(nlptrain-describe PRIVATE nlptrain::describe)
set(descriptions nlptrain/config.schema.json man/man1/nlptrain.1 bash-completion/completions/nlptrain)
list(TRANSFORM descriptions PREPEND ${PROJECT_BINARY_DIR}/share/)
add_custom_command(OUTPUT ${descriptions} DEPENDS nlptrain-describe VERBATIM
  COMMAND nlptrain-describe ${PROJECT_BINARY_DIR}/share)
# All that `cmake --install` needs.
add_custom_target(installable ALL DEPENDS nlptrain ${descriptions})
