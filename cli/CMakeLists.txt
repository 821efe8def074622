# What the command shares with the benchmark and the tests. Like them, it sees only the public API.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
add_library(gemmex_common STATIC ${common_sources})
target_include_directories(gemmex_common PUBLIC .)
# An element is written as its dtype, in storage that may have been declared as bytes.
target_compile_options(gemmex_common PRIVATE -fno-strict-aliasing)
target_link_libraries(gemmex_common PUBLIC gemmex m OpenMP::OpenMP_C)

file(GLOB command_sources CONFIGURE_DEPENDS *.c explain/*.c formats/*.c profile/*.c)
add_executable(gemmex_command ${command_sources})
set_target_properties(gemmex_command PROPERTIES OUTPUT_NAME gemmex)
target_link_libraries(gemmex_command PRIVATE gemmex_common)
