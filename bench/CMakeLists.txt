option(GEMMEX_BENCH_CPU_PEERS "Link the benchmark to oneDNN, OpenBLAS and LIBXSMM, where found" ON)

file(GLOB bench_sources CONFIGURE_DEPENDS *.c)
add_executable(gemmex_bench ${bench_sources} cpu/floors.c cpu/platform.c)
target_include_directories(gemmex_bench PRIVATE .)
target_link_libraries(gemmex_bench PRIVATE gemmex_common OpenMP::OpenMP_C)

file(GLOB calibrate_sources CONFIGURE_DEPENDS calibrate/*.c)
add_executable(gemmex_calibrate ${calibrate_sources} cases.c models.c)
target_include_directories(gemmex_calibrate PRIVATE .)
target_link_libraries(gemmex_calibrate PRIVATE gemmex_objects gemmex_common)

function(add_peer name)
  cmake_parse_arguments(peer "" "INCLUDE" "SOURCES;LIBRARIES" ${ARGN})
  message(STATUS "Benchmark peer: ${name}")
  target_compile_definitions(gemmex_bench PRIVATE BENCH_${name})
  target_sources(gemmex_bench PRIVATE ${peer_SOURCES})
  target_include_directories(gemmex_bench SYSTEM PRIVATE ${peer_INCLUDE})
  target_link_libraries(gemmex_bench PRIVATE ${peer_LIBRARIES})
endfunction()

function(embed source pattern)
  file(GLOB texts ${pattern})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${texts}"
                              COMPILE_DEFINITIONS BENCH_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()

if(GEMMEX_BENCH_CPU_PEERS)
  include(CheckSymbolExists)
  find_path(ONEDNN_INCLUDE dnnl.h)
  find_library(ONEDNN_LIBRARY dnnl)
  if(ONEDNN_INCLUDE AND ONEDNN_LIBRARY)
    set(CMAKE_REQUIRED_INCLUDES ${ONEDNN_INCLUDE})
    set(CMAKE_REQUIRED_LIBRARIES ${ONEDNN_LIBRARY})
    check_symbol_exists(dnnl_matmul_primitive_desc_create dnnl.h ONEDNN_IS_VERSION_3)
  endif()
  if(ONEDNN_IS_VERSION_3)
    # By flags, because CMake warns about a path whose folder holds a libgomp, as conda's does.
    get_filename_component(folder ${ONEDNN_LIBRARY} DIRECTORY)
    add_peer(ONEDNN SOURCES cpu/onednn.c cpu/onednn_gemm.c cpu/onednn_pool.c INCLUDE ${ONEDNN_INCLUDE}
             LIBRARIES -L${folder} -ldnnl -Wl,-rpath,${folder})
  else()
    message(STATUS "No oneDNN 3 was found; add its prefix to CMAKE_PREFIX_PATH")
  endif()

  # It is opened at run time. fetch-peers.sh puts it in a folder of its own within the prefix.
  find_path(OPENBLAS_INCLUDE openblas_config.h PATH_SUFFIXES openblas/include openblas)
  find_library(OPENBLAS_LIBRARY ${CMAKE_SHARED_LIBRARY_PREFIX}openblas${CMAKE_SHARED_LIBRARY_SUFFIX}
               HINTS ${OPENBLAS_INCLUDE}/../lib)
  if(OPENBLAS_INCLUDE AND OPENBLAS_LIBRARY)
    add_peer(OPENBLAS SOURCES cpu/cblas.c LIBRARIES ${CMAKE_DL_LIBS})
    add_dependencies(gemmex_bench gemmex_cblas)
    # Its folder may hold another OpenMP's omp.h, which the other files must not see.
    set_source_files_properties(cpu/cblas.c PROPERTIES COMPILE_OPTIONS "-isystem;${OPENBLAS_INCLUDE}"
                                COMPILE_DEFINITIONS
      "OPENBLAS_PATH=\"${OPENBLAS_LIBRARY}\";DROP_IN_PATH=\"$<TARGET_FILE:gemmex_cblas>\"")
  endif()

  find_path(LIBXSMM_INCLUDE libxsmm.h)
  find_library(LIBXSMM_LIBRARY xsmm)
  find_library(LIBXSMM_NOBLAS_LIBRARY xsmmnoblas)
  if(LIBXSMM_INCLUDE AND LIBXSMM_LIBRARY AND LIBXSMM_NOBLAS_LIBRARY)
    set(CMAKE_REQUIRED_INCLUDES ${LIBXSMM_INCLUDE})
    set(CMAKE_REQUIRED_LIBRARIES ${LIBXSMM_LIBRARY} ${LIBXSMM_NOBLAS_LIBRARY} Threads::Threads
                                 ${CMAKE_DL_LIBS} m)
    check_symbol_exists(libxsmm_subimmdispatch libxsmm.h LIBXSMM_IS_VERSION_1)
  endif()
  if(LIBXSMM_IS_VERSION_1)
    add_peer(LIBXSMM SOURCES cpu/libxsmm.c INCLUDE ${LIBXSMM_INCLUDE}
             LIBRARIES ${CMAKE_REQUIRED_LIBRARIES})
  endif()
endif()

find_package(CUDAToolkit 12.8 QUIET)
if(CUDAToolkit_FOUND)
  add_peer(CUDA SOURCES cuda/cublas.c cuda/floors.c cuda/platform.c cuda/pytorch.c
           LIBRARIES CUDA::cublas CUDA::cublasLt CUDA::nvrtc CUDA::cudart_static)
  embed(cuda/floors.c cuda/floors.cu)
  embed(cuda/pytorch.c cuda/python/*.py)
endif()

add_subdirectory(dropin)
