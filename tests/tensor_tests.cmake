# The tests of the layers that stand on LibTorch. The kernels are tested here too, against ATen.
nlptrain_test_program(tensor_tests FOLDERS ops nn models optim decode tasks app
  LIBRARIES nlptrain::app GTest::gtest_main)
set_source_files_properties(app/settings_test.cpp
  PROPERTIES COMPILE_DEFINITIONS NLPTRAIN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# One test to ctest, because loading LibTorch takes longer than most cases.
add_test(NAME tensor_tests COMMAND tensor_tests)
set_tests_properties(tensor_tests PROPERTIES TIMEOUT 300)

nlptrain_test_program(train_tests FOLDERS train LIBRARIES nlptrain::train)
target_sources(train_tests PRIVATE support/ranks.cpp)
foreach(ranks 1 2 3)
  add_test(NAME train_tests.${ranks}_ranks COMMAND
    ${MPIEXEC_EXECUTABLE} --oversubscribe ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:train_tests>)
  set_tests_properties(train_tests.${ranks}_ranks PROPERTIES
    TIMEOUT 120 PROCESSORS ${ranks} ENVIRONMENT "${mpi_environment}")
endforeach()

add_executable(nlptrain-encode tools/encode.cpp)
target_link_libraries(nlptrain-encode PRIVATE nlptrain::models)
set_target_properties(nlptrain-encode PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
