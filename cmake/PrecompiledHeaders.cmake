# LibTorch's headers take longer to compile than most sources that include them, so they are
# compiled once for each set of flags. -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON turns that off.

# TARGETS share the usual headers, and HEADERS, compiled with the flags that LIBRARIES bring. The
# headers have a target of their own, so that none of the others has to wait for another.
function(nlptrain_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "TARGETS;FIRST;HEADERS;LIBRARIES")
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} STATIC ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE nlptrain::core ${arg_LIBRARIES})
  target_precompile_headers(${name} PRIVATE
    ${arg_FIRST} <fmt/format.h> <nlohmann/json.hpp> <algorithm> <filesystem> ${arg_HEADERS})
  foreach(target IN LISTS arg_TARGETS)
    target_precompile_headers(${target} REUSE_FROM ${name})
    # ccache needs it.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  endforeach()
endfunction()

function(nlptrain_precompile_libtorch name)
  nlptrain_precompile(${name} FIRST <ATen/ops/empty.h> LIBRARIES external::torch ${ARGN})
endfunction()
