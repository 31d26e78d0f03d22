# Fails if a folder includes one of its own level or above. Run: cmake -DROOT=. -P <this file>
set(levels
  "core" "comm config io kernels metrics telemetry text" "records weights" "remote report"
  "data runs" "ops sweep" "nn" "models parallel decode" "optim" "checkpoint" "train"
  "tasks bench check" "cli" "describe")
set(level 0)
foreach(folders IN LISTS levels)
  separate_arguments(folders)
  foreach(folder IN LISTS folders)
    set(level_of_${folder} ${level})
  endforeach()
  math(EXPR level "${level} + 1")
endforeach()

get_filename_component(ROOT "${ROOT}" ABSOLUTE)
file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/include/*.h ${ROOT}/src/*.h ${ROOT}/src/*.cpp
  ${ROOT}/src/*.cu)
if(NOT files)
  message(FATAL_ERROR "no sources under ${ROOT}")
endif()

foreach(file IN LISTS files)
  string(REGEX MATCH "^(include/nlptrain|src)/(tools/)?([^/]+)/" ignored ${file})
  set(folder "${CMAKE_MATCH_3}")
  if(NOT DEFINED level_of_${folder})
    message(SEND_ERROR "${file}: its folder has no level")
    continue()
  endif()
  file(STRINGS ${ROOT}/${file} includes REGEX "^ *# *include")
  foreach(line IN LISTS includes)
    string(REGEX MATCH "[\"<](nlptrain/|\\.\\./)?(tools/)?([^/]+)/" ignored "${line}")
    set(used "${CMAKE_MATCH_3}")
    if(DEFINED level_of_${used} AND NOT used STREQUAL folder
       AND NOT level_of_${used} LESS level_of_${folder})
      message(SEND_ERROR "${file}: ${folder} may include only lower levels: ${line}")
    elseif(used MATCHES "^(ATen|c10|torch)$" AND level_of_${folder} LESS level_of_ops)
      message(SEND_ERROR "${file}: LibTorch starts at ops: ${line}")
    endif()
  endforeach()
endforeach()
