# Only the files in an instruction set's folder get its flags, so the library loads on any CPU.
file(GLOB cpu_sources CONFIGURE_DEPENDS src/cpu/*.c src/cpu/portable/*.c)
target_sources(gemmex_objects PRIVATE ${cpu_sources})

include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" GEMMEX_X86_64)
if(GEMMEX_X86_64)
  set(avx512_flags -mavx512f -mavx512bw -mavx512dq -mavx512vl -mbmi2)
  file(GLOB avx512_sources CONFIGURE_DEPENDS src/cpu/avx512/*.c)
  file(GLOB avx512vnni_sources CONFIGURE_DEPENDS src/cpu/avx512vnni/*.c)
  target_sources(gemmex_objects PRIVATE ${avx512_sources} ${avx512vnni_sources})
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS "${avx512_flags}")
  set_source_files_properties(${avx512vnni_sources} PROPERTIES COMPILE_OPTIONS
    "${avx512_flags};-mavx512vnni")
endif()

# Which copy of a loop meets an element depends on the threads, so all copies must round alike.
set_property(SOURCE ${cpu_sources} ${avx512_sources} APPEND PROPERTY COMPILE_OPTIONS
             -ffp-contract=off)

# These pass small structs. Reading fields that were just stored as one vector stalls for a third of
# a tiny product's time.
set_property(SOURCE src/cpu/avx512/tiny.c src/cpu/avx512vnni/tiny.c src/ops/gemm_run.c
             APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize)
