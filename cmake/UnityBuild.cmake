# Most of a source's time goes into headers and templates that its neighbours need too, so the
# sources of a folder are compiled as one. Hence their private names must differ.
option(NLPTRAIN_UNITY_BUILD "Compile each folder's sources together" ON)

# GCC takes an included source for a header, and warns of its private types.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

# Sources that are added later, or have flags of their own, are compiled alone.
function(nlptrain_compile_by_folder target)
  # With relative paths, all checkouts and presets share the compiler cache.
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${NLPTRAIN_UNITY_BUILD} UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
    cmake_path(GET relative PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
