cmake_minimum_required(VERSION 3.16)
project(gemmex VERSION 0.1.0 LANGUAGES C)

option(GEMMEX_TESTS "Build the tests (needs cmocka)" OFF)
option(GEMMEX_BENCH "Build the benchmarks (needs the peers)" OFF)
option(GEMMEX_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
if(GEMMEX_SANITIZE)
  add_compile_options(-g -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)

# The library's objects. Tests of internal functions link these directly.
file(GLOB shared_sources CONFIGURE_DEPENDS src/core/*.c src/ops/*.c src/reference/*.c)
add_library(gemmex_objects OBJECT ${shared_sources})
target_include_directories(gemmex_objects PUBLIC include src)
target_compile_definitions(gemmex_objects PRIVATE GEMMEX_VERSION="${PROJECT_VERSION}")
# Schedules keep each algorithm's own struct in an array of bytes.
target_compile_options(gemmex_objects PRIVATE -fno-strict-aliasing)
target_link_libraries(gemmex_objects PUBLIC OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS} m)
include(src/cpu/cpu.cmake)
include(src/cuda/cuda.cmake)

add_library(gemmex SHARED)
target_include_directories(gemmex PUBLIC include)
target_link_libraries(gemmex PRIVATE gemmex_objects)
# Threads run this library's destructors when they exit, so dlclose must leave it mapped.
target_link_options(gemmex PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)

add_subdirectory(cli)
add_subdirectory(examples)
if(GEMMEX_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(GEMMEX_BENCH)
  add_subdirectory(bench)
endif()
