// cp.async, from global to shared memory.
#pragma once

#include "common.cuh"

// Bytes past `count` are not read, and arrive as 0. The L1 absorbs requests that would otherwise
// queue for one line of the L2, as those for short or misaligned lines do. It slows a wide stream.
template <bool THROUGH_L1 = true> DEVICE void copy_async(u8 *to, const u8 *from, int count) {
    if (THROUGH_L1)
        asm volatile(
            "cp.async.ca.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
            "l"(from), "r"(count)
            : "memory");
    else
        asm volatile(
            "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
            "l"(from), "r"(count)
            : "memory");
}

template <int BYTES> DEVICE void copy_part_async(u8 *to, const u8 *from, bool exists) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)),
                 "l"(from), "n"(BYTES), "r"(exists ? BYTES : 0)
                 : "memory");
}

DEVICE void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int PENDING> DEVICE void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}
