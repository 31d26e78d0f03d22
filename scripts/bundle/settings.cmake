# Points a build at this bundle, wherever it was unpacked: cmake -C settings.cmake.
set(bundle ${CMAKE_CURRENT_LIST_DIR})

set(CMAKE_PREFIX_PATH ${bundle} CACHE PATH "")
set(NLPTRAIN_WITH_DOWNLOADS OFF CACHE BOOL "")
set(NLPTRAIN_WITH_ONEDNN OFF CACHE BOOL "")
set(NLPTRAIN_WITH_PARQUET OFF CACHE BOOL "")

# The bundled libraries need the bundled libstdc++, which also serves any older compiler's code.
set(CMAKE_EXE_LINKER_FLAGS "\"-L${bundle}/lib\" -Wl,--disable-new-dtags \"-Wl,-rpath,${bundle}/lib\""
  CACHE STRING "")

# Given outright, so that no other MPI's compiler wrapper is asked.
set(MPI_SKIP_COMPILER_WRAPPER ON CACHE BOOL "")
set(MPI_CXX_HEADER_DIR ${bundle}/include CACHE PATH "")
set(MPI_CXX_LIB_NAMES mpi CACHE STRING "")
set(MPI_mpi_LIBRARY ${bundle}/lib/libmpi.so CACHE FILEPATH "")
set(MPIEXEC_EXECUTABLE ${bundle}/bin/mpirun CACHE FILEPATH "")
