find_package(GTest REQUIRED)
include(GoogleTest)

add_library(test_support STATIC support/scratch.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC nlptrain::core GTest::gtest GTest::gmock)
# Test code is not worth optimising, and compiles much faster this way.
target_compile_options(test_support PUBLIC -O0)

# One program from all the test files in FOLDERS.
function(nlptrain_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LIBRARIES")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_support ${arg_LIBRARIES})
  nlptrain_compile_by_folder(${name})
endfunction()

# A test that the command after `message` exits with `status` and prints a line that matches.
function(nlptrain_failure_test name status message)
  add_test(NAME ${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/expect_failure ${status} "${message}" ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120)
endfunction()

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/support/check_layers.cmake)

# The fuzzer's entry is compiled in every build, so that the linter sees it.
add_library(fuzz_targets STATIC fuzz/entry.cpp fuzz/targets.cpp)
target_link_libraries(fuzz_targets PUBLIC test_support PRIVATE nlptrain::data)
if(NLPTRAIN_FUZZ)
  add_executable(fuzzer fuzz/entry.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()

set_source_files_properties(fuzz/seeds_test.cpp unit/text/chat_template_test.cpp
  PROPERTIES COMPILE_DEFINITIONS NLPTRAIN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
nlptrain_test_program(unit_tests
  FOLDERS unit/core unit/comm/watchdog unit/io unit/text unit/metrics unit/telemetry unit/records
    unit/weights unit/remote unit/data unit/tools/report unit/tools/sweep fuzz
  LIBRARIES fuzz_targets nlptrain::data nlptrain::sweep GTest::gtest_main)
if(NLPTRAIN_SANITIZE)
  # One test to ctest, because starting and ending under ASan takes longer than most cases.
  add_test(NAME unit_tests COMMAND unit_tests)
  set_tests_properties(unit_tests PROPERTIES TIMEOUT 600)
else()
  gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 120)
endif()

# In containers the only user is often root, whom mpirun refuses by default.
set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
if(NLPTRAIN_SANITIZE)
  # Open MPI would patch the functions that ASan intercepts, and crash. It also leaks.
  list(APPEND mpi_environment OMPI_MCA_memory=^patcher UCX_MEM_EVENTS=no ASAN_OPTIONS=detect_leaks=0)
endif()

# The `main` of tests that run on several ranks.
add_library(test_ranks STATIC support/ranks.cpp)
target_link_libraries(test_ranks PUBLIC test_support nlptrain::comm)

# Like nlptrain_test_program, and runs it under mpirun on 1, 2 and 3 ranks.
function(nlptrain_mpi_test_program name)
  nlptrain_test_program(${ARGV})
  target_link_libraries(${name} PRIVATE test_ranks)
  foreach(ranks 1 2 3)
    add_test(NAME ${name}.${ranks}_ranks COMMAND
      ${MPIEXEC_EXECUTABLE} --oversubscribe ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${name}>)
    set_tests_properties(${name}.${ranks}_ranks PROPERTIES
      TIMEOUT 120 PROCESSORS ${ranks} ENVIRONMENT "${mpi_environment}")
  endforeach()
endfunction()

nlptrain_mpi_test_program(mpi_tests FOLDERS unit/comm unit/data/mpi unit/remote/mpi
  LIBRARIES nlptrain::data)

add_executable(lone_failure unit/comm/lone_failure/main.cpp)
target_link_libraries(lone_failure PRIVATE nlptrain::comm)
nlptrain_failure_test(lone_failure 1 "error: out of memory \\(rank 1 on "
  ${MPIEXEC_EXECUTABLE} --oversubscribe ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:lone_failure>)
set_tests_properties(lone_failure PROPERTIES ENVIRONMENT "${mpi_environment}")

if(NLPTRAIN_SANITIZE)
  nlptrain_precompile(test_headers HEADERS <gmock/gmock.h> LIBRARIES test_support
    TARGETS fuzz_targets test_ranks unit_tests mpi_tests)
  return()
endif()

# The target rewrites the key reference, and the test fails until that has been done.
set(key_reference ${PROJECT_SOURCE_DIR}/docs/configuration.md)
add_custom_target(key-reference COMMAND nlptrain-describe --keys > ${key_reference} VERBATIM)
add_test(NAME key_reference_is_current COMMAND bash -o pipefail -c [["$0" --keys | diff "$1" -]]
  $<TARGET_FILE:nlptrain-describe> ${key_reference})

add_library(test_jobs STATIC
  system/end_to_end/classifier_runs.cpp system/end_to_end/job.cpp system/end_to_end/runs.cpp)
target_link_libraries(test_jobs PUBLIC test_support GTest::gtest_main)
target_compile_definitions(test_jobs PRIVATE NLPTRAIN_MPIRUN="${MPIEXEC_EXECUTABLE}")
nlptrain_compile_by_folder(test_jobs)

# One CTest test, because the cases share a training run.
nlptrain_test_program(end_to_end_tests FOLDERS system/end_to_end LIBRARIES test_jobs)
add_dependencies(end_to_end_tests nlptrain)
add_test(NAME end_to_end COMMAND end_to_end_tests)
set_tests_properties(end_to_end PROPERTIES TIMEOUT 900 PROCESSORS 3 ENVIRONMENT "${mpi_environment}")

# Signals, dead ranks and full disks.
nlptrain_test_program(survival_tests FOLDERS system/survival LIBRARIES test_jobs)
target_sources(survival_tests PRIVATE system/survival/live_job.cpp)
add_dependencies(survival_tests nlptrain nlptrain-simulated)
add_test(NAME survival COMMAND survival_tests)
set_tests_properties(survival PROPERTIES TIMEOUT 900 PROCESSORS 2 ENVIRONMENT "${mpi_environment}")

# The tests of the layers that stand on LibTorch. The kernels are tested here too, against ATen.
nlptrain_test_program(tensor_tests
  FOLDERS unit/ops unit/nn unit/models unit/parallel unit/optim unit/decode unit/tasks unit/cli
  LIBRARIES nlptrain::cli GTest::gtest_main)
target_compile_definitions(tensor_tests PRIVATE NLPTRAIN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_include_directories(tensor_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
# One test to ctest, because loading LibTorch takes longer than most cases.
add_test(NAME tensor_tests COMMAND tensor_tests)
set_tests_properties(tensor_tests PROPERTIES TIMEOUT 300)

nlptrain_mpi_test_program(train_tests FOLDERS unit/ops/mpi unit/train LIBRARIES nlptrain::train)

add_executable(nlptrain-encode support/programs/encode.cpp)
target_link_libraries(nlptrain-encode PRIVATE nlptrain::models)
set_target_properties(nlptrain-encode PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_executable(nlptrain-decode support/programs/decode.cpp)
target_link_libraries(nlptrain-decode PRIVATE nlptrain::text)
set_target_properties(nlptrain-decode PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# For benchmarks/soak.py; it needs too much memory to be run here.
add_executable(nlptrain-large-transfer support/programs/large_transfer.cpp)
target_link_libraries(nlptrain-large-transfer PRIVATE nlptrain::comm)
set_target_properties(nlptrain-large-transfer
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(gpu/Tests.cmake)

nlptrain_precompile(small_test_headers HEADERS <gmock/gmock.h> LIBRARIES test_support
  TARGETS fuzz_targets test_ranks test_jobs unit_tests mpi_tests end_to_end_tests survival_tests
    gpu_task_tests)
nlptrain_precompile_libtorch(test_headers HEADERS <gmock/gmock.h> LIBRARIES test_support
  TARGETS gpu_tests tensor_tests train_tests)
