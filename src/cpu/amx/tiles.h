/* AMX's instructions. They are macros because a tile's number is part of the instruction, and
 * assembly because GCC's intrinsics do not say that they touch memory. */
#ifndef GXI_CPU_AMX_TILES_H
#define GXI_CPU_AMX_TILES_H

#include <stdint.h>

enum { TILE_ROWS = 16, TILE_BYTES = 64 };

typedef struct tile_config {
    _Alignas(64) uint8_t palette;
    uint8_t reserved[15];
    uint16_t bytes[16];
    uint8_t rows[16];
} tile_config;

#define TILES_READ_CONFIG(config) __asm__ volatile("sttilecfg %0" : "=m"(config))
#define TILES_CONFIGURE(config) __asm__ volatile("ldtilecfg %0" : : "m"(config))
#define TILES_RELEASE() __asm__ volatile("tilerelease")

#define TILE_ZERO(tile) __asm__ volatile("tilezero %tmm" #tile)

#define TILE_MOVE(text, at, stride)                                                                \
    /* NOLINT(bugprone-macro-parentheses) */ __asm__ volatile(text                                 \
                                                              :                                    \
                                                              : "r"(at), "r"((int64_t)(stride))    \
                                                              : "memory")
#define TILE_LOAD(tile, from, stride) TILE_MOVE("tileloadd (%0,%1), %%tmm" #tile, from, stride)
/* With a hint that it need not stay in the L1. */
#define TILE_LOAD_ONCE(tile, from, stride)                                                         \
    TILE_MOVE("tileloaddt1 (%0,%1), %%tmm" #tile, from, stride)
#define TILE_STORE(tile, to, stride) TILE_MOVE("tilestored %%tmm" #tile ", (%0,%1)", to, stride)

/* `kind` is bssd, bsud, busd or buud, by the signs of A and B; or bf16ps. */
#define TILE_MULTIPLY(kind, sums, a, b)                                                            \
    __asm__ volatile("tdp" #kind " %tmm" #b ", %tmm" #a ", %tmm" #sums)

#endif
