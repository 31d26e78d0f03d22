find_package(benchmark 1.8 REQUIRED)

add_executable(nlptrain-kernels kernels.cpp)
target_link_libraries(nlptrain-kernels PRIVATE nlptrain::kernels benchmark::benchmark_main)
set_target_properties(nlptrain-kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_executable(nlptrain-products products.cpp)
target_link_libraries(nlptrain-products PRIVATE nlptrain::ops benchmark::benchmark_main)
set_target_properties(nlptrain-products PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(TARGET simulated_gpu)
  add_executable(nlptrain-gpu-host gpu_host.cpp)
  target_link_libraries(nlptrain-gpu-host PRIVATE nlptrain::cli simulated_gpu)
  set_target_properties(nlptrain-gpu-host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
