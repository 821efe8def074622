file(GLOB cuda_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
file(GLOB kernel_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/kernels/*)
# Kernels include these too, by the names that the host does.
set(shared_headers core/portable_c.h core/divisor.h core/pool_geometry.h core/pool_elements.h)
list(TRANSFORM shared_headers PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE shared_files)
list(JOIN shared_headers "," shared_names)

set(embedded_kernels ${PROJECT_BINARY_DIR}/embedded_kernels.c)
add_custom_command(
  OUTPUT ${embedded_kernels}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_LIST_DIR}/kernels -DOUTPUT=${embedded_kernels}
          -DROOT=${PROJECT_SOURCE_DIR}/src -DSHARED=${shared_names}
          -P ${CMAKE_CURRENT_LIST_DIR}/embed_kernels.cmake
  DEPENDS ${kernel_files} ${shared_files} ${CMAKE_CURRENT_LIST_DIR}/embed_kernels.cmake
  COMMENT "Embedding the CUDA kernels")
target_sources(gemmex_objects PRIVATE ${cuda_sources} ${embedded_kernels})
