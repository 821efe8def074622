// Hopper's copy engine, and the shared-memory barriers that it signals.
//
// Defines: MAPS_REACH_ANYWHERE.
#pragma once

#include "cluster.cuh"

DEVICE void barrier_init(u32 barrier, u32 arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

// Returns once the phase of this parity is complete.
DEVICE void barrier_wait(u32 barrier, u32 parity) {
    asm volatile("{ .reg .pred done;\n"
                 "retry: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                 "@!done bra retry; }" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

DEVICE void barrier_arrive_expecting(u32 barrier, u32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

DEVICE void barrier_arrive(u32 barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// Once this thread's cp.async are done.
DEVICE void barrier_arrive_after_copies(u32 barrier) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

// At the same barrier in another block of the cluster.
DEVICE void barrier_arrive_in_block(u32 barrier, u32 block) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(barrier, block))
                 : "memory");
}

// Makes this thread's ordinary writes to shared memory visible to the copy engine.
DEVICE void publish_to_tma() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// In a group's table, another map may have been at this address before.
DEVICE void prefetch_map(const gxi_tensor_map &map) {
#ifdef GROUPED
    if (!__isGridConstant(&map))
        asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(&map)
                     : "memory");
#endif
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

DEVICE void tma_prefetch(const gxi_tensor_map &map, u32 x, u32 y, u32 z) {
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map),
                 "r"(x), "r"(y), "r"(z));
}

#if MAPS_REACH_ANYWHERE
typedef u64 MatrixNumber;
#define TENSOR "async.bulk.tensor.4d"
#define BOX "[%1, {%2, %3, %4, %5}]"
#else
typedef u32 MatrixNumber;
#define TENSOR "async.bulk.tensor.3d"
#define BOX "[%1, {%2, %3, %4}]"
#endif

DEVICE u64 number_of_matrix_at(const void *address) {
    return ((u64)address - GXI_ANYWHERE_ORIGIN) / 16;
}

// Operands 1 to 5, which BOX names.
#define BOX_OPERANDS                                                                               \
    "l"(&map), "r"(x), "r"(y),                                                                     \
        "r"((u32)(MAPS_REACH_ANYWHERE ? matrix % (1 << GXI_ANYWHERE_LOW_BITS) : matrix)),          \
        "r"((u32)(matrix >> GXI_ANYWHERE_LOW_BITS))

// With BLOCKS > 1, the box and the barrier's bytes go to that many blocks of the cluster.
template <int BLOCKS>
DEVICE void tma_load(u32 to, const gxi_tensor_map &map, u32 x, u32 y, MatrixNumber matrix,
                     u32 barrier) {
    if (BLOCKS == 1)
        asm volatile("cp." TENSOR ".shared::cluster.global.mbarrier::complete_tx::bytes [%0], " BOX
                     ", [%6];" ::"r"(to),
                     BOX_OPERANDS, "r"(barrier)
                     : "memory");
    else
        asm volatile("cp." TENSOR ".shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".multicast::cluster [%0], " BOX ", [%6], %7;" ::"r"(to),
                     BOX_OPERANDS, "r"(barrier), "h"((u16)((1 << BLOCKS) - 1))
                     : "memory");
}

DEVICE void tma_store(u32 from, const gxi_tensor_map &map, u32 x, u32 y, MatrixNumber matrix,
                      bool add) {
    // D is not read again, so it should not push A and B out of the L2.
    u64 policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    if (add)
        asm volatile("cp.reduce." TENSOR ".global.shared::cta.add.bulk_group.L2::cache_hint " BOX
                     ", [%0], %6;" ::"r"(from),
                     BOX_OPERANDS, "l"(policy)
                     : "memory");
    else
        asm volatile("cp." TENSOR ".global.shared::cta.bulk_group.L2::cache_hint " BOX
                     ", [%0], %6;" ::"r"(from),
                     BOX_OPERANDS, "l"(policy)
                     : "memory");
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Returns once all but the latest PENDING of this thread's stores have read their source.
template <int PENDING> DEVICE void tma_store_wait() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}
