# Only the files in an instruction set's folder get its flags, so the library loads on any CPU.
file(GLOB cpu_sources CONFIGURE_DEPENDS src/cpu/*.c src/cpu/portable/*.c)
target_sources(gemmex_objects PRIVATE ${cpu_sources})

include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" GEMMEX_X86_64)
if(GEMMEX_X86_64)
  file(GLOB avx512vnni_sources CONFIGURE_DEPENDS src/cpu/avx512vnni/*.c)
  target_sources(gemmex_objects PRIVATE ${avx512vnni_sources})
  set_source_files_properties(${avx512vnni_sources} PROPERTIES COMPILE_OPTIONS
    "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mavx512vnni;-mbmi2")
endif()

# These pass small structs. Reading fields that were just stored as one vector stalls for a third of
# a tiny product's time.
set_property(SOURCE src/cpu/avx512vnni/tiny.c src/ops/gemm_run.c APPEND PROPERTY COMPILE_OPTIONS
             -fno-tree-slp-vectorize)
