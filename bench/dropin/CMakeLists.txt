set(dropin ${PROJECT_SOURCE_DIR}/dropin)
set(tests ${PROJECT_SOURCE_DIR}/tests/dropin)
include_directories(.. ${dropin} ${tests})

set(system_folder /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
find_library(REFERENCE_BLAS blas PATHS ${system_folder}/blas NO_DEFAULT_PATH)
find_library(REFERENCE_LAPACK lapack PATHS ${system_folder}/lapack NO_DEFAULT_PATH)
if(REFERENCE_BLAS AND REFERENCE_LAPACK)
  add_executable(time_blas time_blas.c ../timing.c)
  target_link_libraries(time_blas PRIVATE gemmex_common ${REFERENCE_LAPACK} ${REFERENCE_BLAS})
endif()

if(TARGET CUDA::cublas)
  add_executable(time_cublas time_cublas.c ../timing.c ${dropin}/cublas/call.c ${tests}/cublas_case.c
                             ${tests}/device_matrices.c ${tests}/linked_cublas.c)
  target_link_libraries(time_cublas PRIVATE gemmex_common CUDA::cublas CUDA::cudart_static)
endif()
