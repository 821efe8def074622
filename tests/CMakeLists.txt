find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c sweep/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC gemmex_common ${CMOCKA_LIBRARY} Threads::Threads
                                          OpenMP::OpenMP_C ${CMAKE_DL_LIBS})

# Each test_*.c is a program. Those on CUDA's internals link the library's objects; the rest see
# only the public API.
file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  if(name MATCHES "^test_cuda_")
    target_link_libraries(${name} PRIVATE gemmex_objects gemmex_common ${CMOCKA_LIBRARY})
  else()
    target_link_libraries(${name} PRIVATE test_support)
  endif()
  if(name MATCHES "^test_(cli|tuning)")
    add_dependencies(${name} gemmex_command)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  # The tests make many short parallel calls, and a spinning thread can hold up the one it awaits.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT GOMP_SPINCOUNT=300)
endforeach()
include(doc_examples.cmake)
set_tests_properties(test_fake_gpu test_chain_sweep test_algorithms PROPERTIES COST 1)
set_tests_properties(test_known_faults PROPERTIES COST 2)
if(GEMMEX_SANITIZE) # These are about threads, which the best instruction set shows as well as all.
  set_property(TEST test_concurrency test_groups test_invariance test_repeatability
               APPEND PROPERTY ENVIRONMENT GEMMEX_MAX_ISA=$<IF:$<BOOL:${GEMMEX_AARCH64}>,i8mm,amx>)
endif()
set_tests_properties(test_graphs PROPERTIES SKIP_RETURN_CODE 77)

if(NOT CMAKE_CROSSCOMPILING)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(CUDAToolkit_FOUND)
  target_compile_definitions(test_cuda_driver PRIVATE HAVE_CUDA_H)
  target_include_directories(test_cuda_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

# It has the driver's name, so a program that links it gets it from dlopen too. Its folder must be
# on no other program's path.
add_library(fake_driver SHARED fake_driver/fake_driver.c fake_driver/no_ops.c)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
                                             LIBRARY_OUTPUT_DIRECTORY fake_driver)
target_include_directories(fake_driver PRIVATE ../include ../src)
target_compile_options(fake_driver PRIVATE -Wno-missing-prototypes)
foreach(name test_fake_gpu test_fake_failures)
  target_link_libraries(${name} PRIVATE fake_driver)
  # An RPATH, unlike a RUNPATH, comes before a real driver on LD_LIBRARY_PATH.
  target_link_options(${name} PRIVATE LINKER:--disable-new-dtags)
endforeach()

add_subdirectory(dropin)

# Only so that the lint has a command for it. check_install.sh builds it from outside.
add_library(install_user OBJECT EXCLUDE_FROM_ALL install/user.c)
target_link_libraries(install_user PRIVATE gemmex)

add_executable(test_large large/test_large.c)
target_link_libraries(test_large PRIVATE test_support)

function(add_header_check name source)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF CXX_STANDARD 11
                                           CXX_EXTENSIONS OFF)
  target_compile_options(${name} PRIVATE -pedantic-errors)
  target_link_libraries(${name} PRIVATE gemmex)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
add_header_check(header_as_c99 header_check.c)

if(NOT CMAKE_CROSSCOMPILING)
  enable_language(CXX)
  get_directory_property(options COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX "-prototypes$") # warnings that only C has
  add_header_check(header_as_cxx header_check.cpp)
  set_target_properties(header_as_cxx PROPERTIES COMPILE_OPTIONS "${options};-pedantic-errors")
endif()

if(NOT GEMMEX_SANITIZE) # which adds symbols of its own
  add_test(NAME exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh $<TARGET_FILE:gemmex>
                                ${PROJECT_SOURCE_DIR}/include/gemmex)
endif()

if(GEMMEX_PYTHON)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -q -rs WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python GOMP_SPINCOUNT=300
                  HYPOTHESIS_STORAGE_DIRECTORY=${PROJECT_BINARY_DIR}/hypothesis
                  XLA_PYTHON_CLIENT_PREALLOCATE=false)
  set_tests_properties(python PROPERTIES ENVIRONMENT "${environment}" COST 2)
endif()

add_test(NAME example_first_gemm COMMAND first_gemm)
set_tests_properties(example_first_gemm PROPERTIES PASS_REGULAR_EXPRESSION "^58 64\n139 154\n$")
add_test(NAME example_batched_gemm COMMAND batched_gemm)
