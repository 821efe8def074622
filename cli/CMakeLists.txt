# What the command shares with the benchmark and the tests. Like them, it sees only the public API.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
add_library(gemmex_common STATIC ${common_sources})
target_include_directories(gemmex_common PUBLIC .)
target_link_libraries(gemmex_common PUBLIC gemmex m)
