set(dropin ${PROJECT_SOURCE_DIR}/dropin)
include_directories(. ${dropin})

function(add_dropin_test name)
  cmake_parse_arguments(test "" "PRELOAD" "LIBRARIES" ${ARGN})
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} test_support)
  add_test(NAME ${name} COMMAND ${name})
  set(environment GOMP_SPINCOUNT=300)
  if(test_PRELOAD)
    add_dependencies(${name} ${test_PRELOAD})
    list(APPEND environment LD_PRELOAD=$<TARGET_FILE:${test_PRELOAD}>)
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endfunction()

add_dropin_test(test_cblas LIBRARIES gemmex_cblas)

# A sanitizer's runtime must be the first library, and adds symbols of its own.
if(GEMMEX_SANITIZE)
  return()
endif()

set(check_exports ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh)
add_test(NAME cblas_exports COMMAND ${check_exports} $<TARGET_FILE:gemmex_cblas> xerbla_ cblas_xerbla
         sgemm_ dgemm_ cgemm_ zgemm_ cblas_sgemm cblas_dgemm cblas_cgemm cblas_zgemm)
foreach(name GemmEx GemmBatchedEx GemmStridedBatchedEx SgemmStridedBatched HgemmStridedBatched)
  list(APPEND cublas_names cublas${name}@libcublas.so.12 cublas${name}@libcublas.so.13)
endforeach()
add_test(NAME cublas_exports COMMAND ${check_exports} $<TARGET_FILE:gemmex_cublas> ${cublas_names})

# Debian keeps the reference libraries in folders of their own.
set(system_folder /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
find_path(NETLIB_TESTERS xblat3d HINTS ${system_folder}/blas)
if(NETLIB_TESTERS)
  foreach(type "s;f32" "d;f64" "c;c64" "z;c128")
    list(GET type 0 letter)
    add_test(NAME netlib_${letter}gemm COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_netlib.sh
             $<TARGET_FILE:gemmex_cblas> ${NETLIB_TESTERS} ${type})
    set_tests_properties(netlib_${letter}gemm PROPERTIES ENVIRONMENT GOMP_SPINCOUNT=300)
  endforeach()
else()
  message(WARNING "netlib's BLAS testers (libblas-test) were not found, so they will not run")
endif()

find_library(REFERENCE_LAPACK lapack PATHS ${system_folder}/lapack NO_DEFAULT_PATH)
if(REFERENCE_LAPACK)
  add_dropin_test(test_lapack LIBRARIES ${REFERENCE_LAPACK})
  add_dependencies(test_lapack gemmex_cblas)
  target_compile_definitions(test_lapack PRIVATE DROPIN="$<TARGET_FILE:gemmex_cblas>")
else()
  message(WARNING "Reference LAPACK (liblapack-dev) was not found, so its test will not run")
endif()

add_library(cublas_cases STATIC cublas_case.c ${dropin}/cublas/call.c)
target_link_libraries(cublas_cases PUBLIC gemmex_common)

target_sources(fake_driver PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/fake_contexts.c)
add_dropin_test(test_cublas_routing PRELOAD gemmex_cublas LIBRARIES cublas_cases fake_driver)
# An RPATH, unlike a RUNPATH, comes before a real library on LD_LIBRARY_PATH.
target_link_options(test_cublas_routing PRIVATE LINKER:--disable-new-dtags)
foreach(major 12 13)
  set(map ${CMAKE_CURRENT_BINARY_DIR}/fake_cublas_${major}.map)
  file(GENERATE OUTPUT ${map} CONTENT "libcublas.so.${major} { global: cublasGet*; };\n")
  # Under another name than cuBLAS's own, as in some wheels.
  add_library(cublas-fake${major} SHARED fake_cublas.c)
  add_cublas_entries(cublas-fake${major} ${major} @@)
  target_compile_options(cublas-fake${major} PRIVATE -Wno-missing-prototypes)
  target_link_options(cublas-fake${major} PRIVATE LINKER:--version-script=${map})

  add_library(program_${major} MODULE linked_cublas.c)
  target_link_libraries(program_${major} PRIVATE cublas-fake${major})
  add_dependencies(test_cublas_routing program_${major})
  target_compile_definitions(test_cublas_routing
                             PRIVATE PROGRAM_${major}="$<TARGET_FILE:program_${major}>")
endforeach()

if(TARGET CUDA::cublas)
  add_dropin_test(test_cublas_api)
  target_include_directories(test_cublas_api SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

  add_dropin_test(test_cublas_gpu PRELOAD gemmex_cublas
                  LIBRARIES cublas_cases CUDA::cublas CUDA::cudart_static)
  target_sources(test_cublas_gpu PRIVATE device_matrices.c linked_cublas.c)
  target_include_directories(test_cublas_gpu PRIVATE ${PROJECT_SOURCE_DIR}/bench)
endif()
