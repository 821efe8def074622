# The parsers alone, since the kernels would take minutes to instrument. Only what is called is linked.
file(GLOB parser_sources CONFIGURE_DEPENDS ../../src/core/*.c ../../src/ops/*.c ../../src/reference/*.c
     ../../src/tuning/*.c ../../cli/common/*.c ../../cli/formats/*.c ../../cli/operand_files.c)
list(FILTER parser_sources EXCLUDE REGEX "/(fatal|cpu_limits)\\.c$")
set(sanitizers -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_library(parsers STATIC ${parser_sources})
set_target_properties(parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # or they are linted twice
target_include_directories(parsers PUBLIC ../../include ../../src ../../cli)
target_compile_definitions(parsers PRIVATE GEMMEX_VERSION="${PROJECT_VERSION}")
target_compile_options(parsers PUBLIC ${sanitizers} -fno-strict-aliasing -ffunction-sections)
target_link_options(parsers PUBLIC ${sanitizers} LINKER:--gc-sections
                    LINKER:--wrap=malloc,--wrap=realloc,--wrap=free,--wrap=getdelim,--wrap=fopen,--wrap=fclose)

add_library(harness OBJECT harness.c)
target_link_libraries(harness PUBLIC parsers m)
foreach(name npy text tuning)
  add_executable(fuzz_${name} fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE harness)
endforeach()
