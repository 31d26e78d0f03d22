find_package(benchmark 1.8 REQUIRED)

add_executable(nlptrain-kernels kernels.cpp)
target_link_libraries(nlptrain-kernels PRIVATE nlptrain::kernels benchmark::benchmark_main)
set_target_properties(nlptrain-kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_executable(nlptrain-products products.cpp)
target_link_libraries(nlptrain-products PRIVATE nlptrain::ops benchmark::benchmark_main)
set_target_properties(nlptrain-products PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
