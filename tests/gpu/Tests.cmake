# Each GPU test is listed twice. Under the label `gpu` it takes a real GPU, and is skipped if there
# is none. Under `simulated_gpu` it runs everywhere.

file(GLOB simulation CONFIGURE_DEPENDS gpu/simulated/*.cpp)
add_library(simulated_gpu STATIC ${simulation})
target_include_directories(simulated_gpu
  PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(simulated_gpu PUBLIC nlptrain::ops)
target_compile_options(simulated_gpu PRIVATE -O0)
# The kernels read arrays of any type as words.
set_source_files_properties(gpu/simulated/kernels.cpp
  PROPERTIES COMPILE_OPTIONS "-O2;-fno-strict-aliasing")

add_executable(nlptrain-simulated ${PROJECT_SOURCE_DIR}/src/app/main.cpp tools/simulate_gpu.cpp)
target_link_libraries(nlptrain-simulated PRIVATE nlptrain::app simulated_gpu)
set_target_properties(nlptrain-simulated
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

nlptrain_test_program(gpu_tests FOLDERS gpu LIBRARIES nlptrain::app simulated_gpu)
target_sources(gpu_tests PRIVATE gpu/on_gpu.cpp support/ranks.cpp)
nlptrain_test_program(gpu_task_tests FOLDERS gpu/tasks LIBRARIES test_jobs)
add_dependencies(gpu_task_tests nlptrain nlptrain-simulated)

function(nlptrain_gpu_test name ranks)
  add_test(NAME gpu.${name} COMMAND ${ARGN})
  add_test(NAME simulated_gpu.${name} COMMAND ${ARGN})
  set_tests_properties(gpu.${name} simulated_gpu.${name} PROPERTIES TIMEOUT 600 PROCESSORS ${ranks})
  set_tests_properties(gpu.${name} PROPERTIES
    LABELS gpu ENVIRONMENT "${mpi_environment}" SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
  set_tests_properties(simulated_gpu.${name} PROPERTIES
    LABELS simulated_gpu ENVIRONMENT "${mpi_environment};NLPTRAIN_SIMULATED_GPU=1")
endfunction()

set(launch ${MPIEXEC_EXECUTABLE} --oversubscribe --bind-to none ${MPIEXEC_NUMPROC_FLAG})
nlptrain_gpu_test(1_ranks 1 ${launch} 1 $<TARGET_FILE:gpu_tests>)
foreach(ranks 2 3)
  nlptrain_gpu_test(${ranks}_ranks ${ranks}
    ${launch} ${ranks} $<TARGET_FILE:gpu_tests> --gtest_filter=*OverRanks*:-*/characters)
endforeach()
nlptrain_gpu_test(tasks 2 $<TARGET_FILE:gpu_task_tests>)

add_test(NAME device_refusal
  COMMAND nlptrain bench --config ${PROJECT_SOURCE_DIR}/configs/bench.json --device=cuda --output=-)
set_tests_properties(device_refusal PROPERTIES TIMEOUT 120 ENVIRONMENT CUDA_VISIBLE_DEVICES=)
if(NOT NLPTRAIN_WITH_CUDA)
  set_tests_properties(device_refusal PROPERTIES
    PASS_REGULAR_EXPRESSION "error: device: this build of nlptrain has no CUDA support")
  return()
endif()
set_tests_properties(device_refusal PROPERTIES
  PASS_REGULAR_EXPRESSION "error: device: no GPU was found: .")

set_source_files_properties(gpu/on_gpu.cpp PROPERTIES COMPILE_DEFINITIONS NLPTRAIN_WITH_CUDA)
target_link_libraries(gpu_tests PRIVATE external::torch_cuda)

add_executable(stuck_collective gpu/stuck_collective/main.cpp)
target_link_libraries(stuck_collective PRIVATE nlptrain_cuda nlptrain::comm CUDA::cudart)
add_dependencies(gpu_tests stuck_collective)
add_test(NAME gpu.stuck_collective COMMAND stuck_collective)
set_tests_properties(gpu.stuck_collective PROPERTIES LABELS gpu TIMEOUT 120 SKIP_RETURN_CODE 77
  PASS_REGULAR_EXPRESSION "error: NCCL's all-gather: not finished after 20 s")

# What shows, without a GPU, that the CUDA build links and runs.
set_property(TEST device_refusal gpu.1_ranks gpu.stuck_collective simulated_gpu.1_ranks
  APPEND PROPERTY LABELS cuda_build)
