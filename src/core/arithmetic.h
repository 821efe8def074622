#ifndef GXI_CORE_ARITHMETIC_H
#define GXI_CORE_ARITHMETIC_H

#include <stdint.h>

#define GXI_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define GXI_SWAP(first, second)                                                                    \
    do {                                                                                           \
        const __typeof__(first) kept = (first);                                                    \
        (first) = (second);                                                                        \
        (second) = kept;                                                                           \
    } while (0)

static inline int64_t gxi_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t gxi_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t gxi_abs(int64_t a) {
    return a < 0 ? -a : a;
}

static inline int64_t gxi_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t gxi_round_up(int64_t a, int64_t multiple) {
    return gxi_ceil_div(a, multiple) * multiple;
}

static inline int64_t gxi_gcd(int64_t a, int64_t b) {
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return gxi_abs(a);
}

#endif
