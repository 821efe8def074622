foreach(name first_gemm batched_gemm)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE gemmex)
endforeach()
