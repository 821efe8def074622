find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c sweep/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC gemmex_common ${CMOCKA_LIBRARY} Threads::Threads
                                          ${CMAKE_DL_LIBS})

# Each test_*.c is a program. Those on CUDA's internals link the library's objects; the rest see
# only the public API.
file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  if(name MATCHES "^test_cuda_")
    target_link_libraries(${name} PRIVATE gemmex_objects ${CMOCKA_LIBRARY})
  else()
    target_link_libraries(${name} PRIVATE test_support)
  endif()
  add_test(NAME ${name} COMMAND ${name})
endforeach()
