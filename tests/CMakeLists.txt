find_package(GTest REQUIRED)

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
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_support ${arg_LIBRARIES})
endfunction()
