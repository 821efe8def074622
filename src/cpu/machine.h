/* What this CPU can do, as far as GEMMEX_MAX_ISA allows. */
#ifndef GXI_CPU_MACHINE_H
#define GXI_CPU_MACHINE_H

#include "core/backend.h"

/* Within an architecture, a cap allows the sets before it. */
typedef enum gxi_cpu_isa {
    GXI_ISA_PORTABLE,
    GXI_ISA_AVX2,
    GXI_ISA_AVXVNNI,
    GXI_ISA_AVX512,
    GXI_ISA_AVX512VNNI,
    GXI_ISA_AMX,
    GXI_ISA_NEON,
    GXI_ISA_DOTPROD,
    GXI_ISA_I8MM,
    GXI_ISA_COUNT
} gxi_cpu_isa;

typedef struct gxi_cpu_machine {
    bool usable[GXI_ISA_COUNT];
    /* AVX-512 BF16. It has no cap of its own: any that allows VNNI allows it. */
    bool bf16;
    /* Vector logic has pipes of its own, so it takes no time from the multiplies. */
    bool spare_vector_pipes;
    int64_t l2_bytes, last_cache_bytes, memory_bytes;
    char name[64];
} gxi_cpu_machine;

gx_status gxi_cpu_detect(gxi_cpu_machine *machine);
const char *gxi_cpu_isa_name(gxi_cpu_isa isa);

#endif
