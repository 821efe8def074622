/* Division by a number that is known beforehand, as a multiplication. */
#ifndef GXI_CORE_DIVISOR_H
#define GXI_CORE_DIVISOR_H

#include "core/portable_c.h"

typedef struct gxi_divisor {
    int64_t radix;
    uint32_t magic, shift;
} gxi_divisor;

GXI_SHARED gxi_divisor gxi_divisor_of(int64_t radix) {
    gxi_divisor made = {radix, 0, 0};
    while (made.shift < 31 && ((int64_t)1 << made.shift) < radix)
        made.shift++;
    if (radix > 0 && radix >> 31 == 0)
        made.magic = (uint32_t)(((((uint64_t)1 << made.shift) - radix) << 32) / radix + 1);
    return made;
}

/* For a number under 2^31. */
GXI_SHARED uint32_t gxi_divide_small(uint32_t number, const gxi_divisor *by) {
    return (number + (uint32_t)((uint64_t)number * by->magic >> 32)) >> by->shift;
}

GXI_SHARED uint64_t gxi_divide(uint64_t number, const gxi_divisor *by) {
    return number >> 31 ? number / (uint64_t)by->radix : gxi_divide_small((uint32_t)number, by);
}

/* Splits off the fastest digit of a mixed-radix number. */
GXI_SHARED int64_t gxi_take_digit(uint64_t *number, const gxi_divisor *radix) {
    const uint64_t whole = *number;
    *number = gxi_divide(whole, radix);
    return (int64_t)(whole - *number * (uint64_t)radix->radix);
}

#endif
