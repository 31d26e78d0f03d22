# Each GPU test is listed twice. Under the label `gpu` it takes a real GPU, and is skipped if there
# is none. Under `simulated_gpu` it runs everywhere.

file(GLOB_RECURSE simulation CONFIGURE_DEPENDS gpu/simulated/*.cpp)
add_library(simulated_gpu STATIC ${simulation})
nlptrain_compile_by_folder(simulated_gpu)
target_include_directories(simulated_gpu
  PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/src gpu/simulated/nccl)
# Our own NCCL code, on the stand-in. It is renamed because a CUDA build links the real one too.
target_sources(simulated_gpu PRIVATE ${PROJECT_SOURCE_DIR}/src/comm/nccl_group.cpp)
target_compile_definitions(simulated_gpu PRIVATE
  NcclGroup=SimulatedNcclGroup nccl_version=simulated_nccl_version)
target_link_libraries(simulated_gpu PUBLIC nlptrain::ops)
target_compile_options(simulated_gpu PRIVATE -O0)
# These are on the clock when the host's work is timed.
set_source_files_properties(gpu/simulated/backend.cpp gpu/simulated/device.cpp gpu/simulated/queue.cpp
  PROPERTIES COMPILE_OPTIONS -O1)
# The kernels read arrays of any type as words.
set_source_files_properties(gpu/simulated/kernels.cpp
  PROPERTIES COMPILE_OPTIONS "-O2;-fno-strict-aliasing")

add_executable(nlptrain-simulated ${PROJECT_SOURCE_DIR}/src/cli/main.cpp support/programs/simulate_gpu.cpp)
target_link_libraries(nlptrain-simulated PRIVATE nlptrain::cli simulated_gpu)
set_target_properties(nlptrain-simulated
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

nlptrain_test_program(gpu_tests FOLDERS gpu LIBRARIES nlptrain::cli simulated_gpu test_ranks)
target_sources(gpu_tests PRIVATE gpu/on_gpu.cpp)
nlptrain_test_program(gpu_task_tests FOLDERS gpu/tasks LIBRARIES test_jobs)
target_sources(gpu_task_tests PRIVATE gpu/tasks/on_gpus.cpp)
nlptrain_compile_by_folder(gpu_task_tests)
add_dependencies(gpu_task_tests nlptrain nlptrain-simulated)

function(nlptrain_gpu_test name ranks)
  add_test(NAME gpu.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/report_skips ${ARGN})
  add_test(NAME simulated_gpu.${name} COMMAND ${ARGN})
  set_tests_properties(gpu.${name} simulated_gpu.${name} PROPERTIES TIMEOUT 600 PROCESSORS ${ranks})
  set_tests_properties(gpu.${name} PROPERTIES
    LABELS gpu ENVIRONMENT "${mpi_environment}" SKIP_RETURN_CODE 77)
  set_tests_properties(simulated_gpu.${name} PROPERTIES
    LABELS simulated_gpu ENVIRONMENT "${mpi_environment};NLPTRAIN_SIMULATED_GPU=1")
endfunction()

set(launch ${MPIEXEC_EXECUTABLE} --oversubscribe --bind-to none ${MPIEXEC_NUMPROC_FLAG})
nlptrain_gpu_test(1_ranks 1 ${launch} 1 $<TARGET_FILE:gpu_tests>)
foreach(ranks 2 3)
  nlptrain_gpu_test(${ranks}_ranks ${ranks}
    ${launch} ${ranks} $<TARGET_FILE:gpu_tests> --gtest_filter=*OverRanks*:-*/characters)
endforeach()
nlptrain_gpu_test(tasks 2 $<TARGET_FILE:gpu_task_tests> --gtest_filter=GpuTasks.*)

# Faults can be planted only in the simulation.
add_test(NAME simulated_gpu.faults COMMAND gpu_task_tests --gtest_filter=-GpuTasks.*)
set_tests_properties(simulated_gpu.faults PROPERTIES TIMEOUT 600 PROCESSORS 2
  LABELS simulated_gpu ENVIRONMENT "${mpi_environment};NLPTRAIN_SIMULATED_GPU=1")

set(bench $<TARGET_FILE:nlptrain> bench --config ${PROJECT_SOURCE_DIR}/configs/bench.json --output=-)
if(NLPTRAIN_WITH_CUDA)
  set(refusal "no GPU was found: .")
else()
  set(refusal "this build of nlptrain has no CUDA support")
endif()
nlptrain_failure_test(device_refusal 2 "error: device: ${refusal}" ${bench} --device=cuda)
set_tests_properties(device_refusal PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=)
if(NOT NLPTRAIN_WITH_CUDA)
  return()
endif()

set_source_files_properties(gpu/on_gpu.cpp PROPERTIES COMPILE_DEFINITIONS NLPTRAIN_WITH_CUDA)
target_link_libraries(gpu_tests PRIVATE external::torch_cuda)

add_executable(stuck_collective gpu/stuck_collective/main.cpp)
target_link_libraries(stuck_collective PRIVATE nlptrain_cuda nlptrain::comm CUDA::cudart)
add_dependencies(gpu_tests stuck_collective)
nlptrain_failure_test(gpu.stuck_collective 1 "error: NCCL's all-gather: not finished after 20 s"
  $<TARGET_FILE:stuck_collective>)
set_tests_properties(gpu.stuck_collective PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)

# CUDA's own runtime, over a driver that is too old, must not let `auto` take the CPU.
add_library(old_driver MODULE gpu/old_driver/driver.cpp)
set_target_properties(old_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY old_driver)
add_dependencies(gpu_tests old_driver)
nlptrain_failure_test(old_driver 2 "error: device: CUDA cannot start .* is for CUDA 11.8, .* device=cpu"
  ${bench} --device=auto)
set_tests_properties(old_driver PROPERTIES
  ENVIRONMENT "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:old_driver>;CUDA_VISIBLE_DEVICES=0")

# What shows, without a GPU, that the CUDA build links and runs.
set_property(TEST device_refusal old_driver gpu.1_ranks gpu.stuck_collective simulated_gpu.1_ranks
  APPEND PROPERTY LABELS cuda_build)
