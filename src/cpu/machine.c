#include "cpu/machine.h"

#include "core/arithmetic.h"
#include "core/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#elif defined(__AARCH64EL__)
#include <sys/auxv.h>
#endif

static const char *const isa_names[GXI_ISA_COUNT] = {
    "portable", "avx2", "avxvnni", "avx512", "avx512vnni", "amx", "neon", "dotprod", "i8mm"};

const char *gxi_cpu_isa_name(gxi_cpu_isa isa) {
    return isa_names[isa];
}

#ifdef __x86_64__
enum { EAX, EBX, ECX, EDX };

/* For the features that not every compiler has a builtin for. */
static bool has_bit(unsigned leaf, unsigned subleaf, int word, int bit) {
    unsigned words[4];
    return __get_cpuid_count(leaf, subleaf, words, words + 1, words + 2, words + 3) &&
           words[word] >> bit & 1;
}

/* Linux refuses if it is too old, or if a signal stack is too small for the tiles. */
static bool may_use_amx(void) {
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}

/* The builtins also check that the operating system saves the registers. */
static void detect_processor(gxi_cpu_machine *machine) {
    __builtin_cpu_init();
    bool *usable = machine->usable;
    const bool f16c = has_bit(1, 0, ECX, 29), amx_bf16 = has_bit(7, 0, EDX, 22),
               amx_int8 = has_bit(7, 0, EDX, 25);
    usable[GXI_ISA_AVX2] = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                           __builtin_cpu_supports("bmi2") && f16c;
    usable[GXI_ISA_AVXVNNI] = usable[GXI_ISA_AVX2] && has_bit(7, 1, EAX, 4);
    usable[GXI_ISA_AVX512] = usable[GXI_ISA_AVX2] && __builtin_cpu_supports("avx512f") &&
                             __builtin_cpu_supports("avx512bw") &&
                             __builtin_cpu_supports("avx512dq") &&
                             __builtin_cpu_supports("avx512vl");
    usable[GXI_ISA_AVX512VNNI] = usable[GXI_ISA_AVX512] && __builtin_cpu_supports("avx512vnni");
    machine->bf16 = __builtin_cpu_supports("avx512bf16");
    usable[GXI_ISA_AMX] = usable[GXI_ISA_AVX512VNNI] && machine->bf16 && amx_bf16 && amx_int8;
    machine->spare_vector_pipes = __builtin_cpu_is("amd");

    unsigned brand[13] = {0};
    for (size_t part = 0; part < 3; part++) {
        unsigned *words = brand + 4 * part;
        if (!__get_cpuid(0x80000002 + part, words, words + 1, words + 2, words + 3))
            return;
    }
    const char *text = (const char *)brand;
    int length = (int)strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    (void)snprintf(machine->name, sizeof machine->name, "%.*s", length, text);
}
#else
static void detect_processor(gxi_cpu_machine *machine) {
#ifdef __AARCH64EL__
    bool *usable = machine->usable;
    usable[GXI_ISA_NEON] = true;
    usable[GXI_ISA_DOTPROD] = getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
    usable[GXI_ISA_I8MM] = usable[GXI_ISA_DOTPROD] && getauxval(AT_HWCAP2) & HWCAP2_I8MM;
#endif
    (void)machine;
}

static bool may_use_amx(void) {
    return false;
}
#endif

/* Linux's own figure for one core. On AMD, sysconf adds up the caches of the whole socket. */
static int64_t cache_bytes(int index, int64_t fallback) {
    char text[64];
    (void)snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
    FILE *file = fopen(text, "re");
    if (!file)
        return fallback;
    const int64_t kibibytes = fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : 0;
    (void)fclose(file);
    return kibibytes > 0 ? kibibytes << 10 : fallback;
}

static bool is_arm(int isa) {
    return isa >= GXI_ISA_NEON;
}

static gx_status apply_cap(gxi_cpu_machine *machine, const char *name) {
    char valid[128] = "";
    for (int cap = 0; cap < GXI_ISA_COUNT; cap++) {
        if (strcmp(name, isa_names[cap]) == 0) {
            for (int isa = GXI_ISA_PORTABLE + 1; isa < GXI_ISA_COUNT; isa++)
                machine->usable[isa] &= isa <= cap && is_arm(isa) == is_arm(cap);
            return GX_OK;
        }
        const size_t used = strlen(valid);
        (void)snprintf(valid + used, sizeof valid - used, "%s%s", cap ? ", " : "", isa_names[cap]);
    }
    return GXI_INVALID("GEMMEX_MAX_ISA is \"%s\"; it must be one of %s", name, valid);
}

gx_status gxi_cpu_detect(gxi_cpu_machine *machine) {
    *machine = (gxi_cpu_machine){.usable[GXI_ISA_PORTABLE] = true, .name = "CPU"};
    detect_processor(machine);
    machine->l2_bytes = cache_bytes(2, 1 << 20);
    machine->last_cache_bytes = cache_bytes(3, gxi_max(machine->l2_bytes, 16 << 20));
    machine->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const char *cap = getenv("GEMMEX_MAX_ISA");
    if (cap && *cap)
        GXI_TRY(apply_cap(machine, cap));
    /* Permission enlarges the whole process's signal frames, so a cap must prevent the asking. */
    machine->usable[GXI_ISA_AMX] = machine->usable[GXI_ISA_AMX] && may_use_amx();
    return GX_OK;
}
