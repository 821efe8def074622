/* A one-shot call has a cache to itself, so it takes no lock. The key is the descriptor as
 * given, which lets a hit skip validation too. */
#include "ops/plan_cache.h"

#include "core/arithmetic.h"
#include "core/host_memory.h"
#include "core/packed.h"
#include "core/status.h"
#include "core/tensor.h"
#include "ops/gemm_plan.h"
#include "validate/gemm_tensors.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A key may lie in any slot of its set, so a few shapes that take turns never evict each other. */
#define SET_BITS 5
#define SET_SLOTS 4
#define KEY_TENSORS (GXI_OPERAND_COUNT + 1 + 4 * GX_MAX_STEPS)
#define KEY_WORDS (10 + 2 * GX_MAX_STEPS + KEY_TENSORS * (3 + 2 * GX_MAX_RANK))

typedef struct slot {
    size_t key_length; /* 0 while the slot is free */
    uint64_t key[KEY_WORDS];
    union {
        gxi_gemm_plan gemm;
        gxi_pool_plan pool;
    };
} slot;

struct gxi_plan_cache {
    unsigned evictions;
    slot slots[SET_SLOTS << SET_BITS];
};

static _Thread_local gxi_plan_cache *thread_cache;
static pthread_key_t cache_owner;
static pthread_once_t cache_owner_once = PTHREAD_ONCE_INIT;
static bool cache_owner_made;

static void free_thread_cache(void *cache) {
    thread_cache = NULL;
    free(cache);
}

static void make_cache_owner(void) {
    cache_owner_made = pthread_key_create(&cache_owner, free_thread_cache) == 0;
}

__attribute__((noinline)) static gx_status make_thread_cache(gxi_plan_cache **cache) {
    pthread_once(&cache_owner_once, make_cache_owner);
    *cache = calloc(1, sizeof **cache);
    if (!*cache || !cache_owner_made || pthread_setspecific(cache_owner, *cache) != 0) {
        free(*cache);
        return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY, "no host memory for this thread's plans");
    }
    thread_cache = *cache;
    return GX_OK;
}

/* Clearing whole slots would touch pages that are seldom used. */
static gx_status make_context_cache(gx_context *context, size_t bytes, void **memory) {
    GXI_TRY(gxi_allocate(&context->allocator, bytes, "a cache of plans", memory));
    gxi_plan_cache *cache = *memory;
    cache->evictions = 0;
    for (int i = 0; i < GXI_COUNT(cache->slots); i++)
        cache->slots[i].key_length = 0;
    return GX_OK;
}

gx_status gxi_borrow_plan_cache(gx_context *context, gxi_plan_cache **cache) {
    if (context->has_hooks)
        return gxi_borrow_spare(context, &context->plan_caches, sizeof **cache, make_context_cache,
                                (void **)cache);
    *cache = thread_cache;
    return *cache ? GX_OK : make_thread_cache(cache);
}

/* Appends all that planning reads of a tensor, which may be invalid in any way. */
static inline uint64_t *append_tensor(uint64_t *key, int field, const gx_tensor *tensor) {
    if (!tensor)
        return key;
    const bool misaligned = (uintptr_t)tensor->data % 16 != 0;
    const bool has_reserved = tensor->reserved[0] | tensor->reserved[1];
    *key++ = (uint64_t)(uint32_t)tensor->rank << 32 | (uint64_t)field << 3 | has_reserved << 2 |
             (tensor->rank == 0 ? !tensor->data << 1 : misaligned);
    *key++ = (uint64_t)(uint32_t)tensor->dtype << 32 | (uint32_t)tensor->layout;
    if (tensor->rank == 0 && tensor->data) {
        key[0] = key[1] = 0;
        memcpy(key, tensor->data, gx_dtype_size(tensor->dtype));
        key += 2;
    }
    for (int dim = 0; dim < tensor->rank && dim < GX_MAX_RANK; dim++) {
        *key++ = (uint64_t)tensor->shape[dim];
        *key++ = (uint64_t)tensor->strides[dim];
    }
    return key;
}

static uint64_t any_bits(const int64_t *fields, int count) {
    uint64_t bits = 0;
    for (int i = 0; i < count; i++)
        bits |= (uint64_t)fields[i];
    return bits;
}

static uint64_t *append_steps_and_blocks(uint64_t *key, const gx_gemm_desc *desc) {
    for (int dim = 0; dim < 2; dim++) {
        *key++ = (uint64_t)desc->a_scale_block[dim];
        *key++ = (uint64_t)desc->b_scale_block[dim];
    }
    *key++ = desc->steps ? (uint64_t)desc->step_count : UINT64_MAX;
    for (int i = 0; desc->steps && desc->step_count <= GX_MAX_STEPS && i < desc->step_count; i++) {
        const gx_step *step = &desc->steps[i];
        *key++ = (uint64_t)(uint32_t)step->op << 32 | UINT16_MAX << 1 |
                 !any_bits(step->reserved, GXI_COUNT(step->reserved));
        memcpy(key++, &step->epsilon, sizeof *key);
        key = append_tensor(key, GXI_FIRST_STEP, step->operand);
        key = append_tensor(key, GXI_FIRST_STEP + 1, step->lowest);
        key = append_tensor(key, GXI_FIRST_STEP + 2, step->highest);
        key = append_tensor(key, GXI_GAMMA, step->gamma);
        key = append_tensor(key, GXI_SHIFT, step->beta);
    }
    return key;
}

static size_t make_gemm_key(const gx_context *context, const gx_gemm_desc *desc, int algorithm,
                            uint64_t *key) {
    const bool has_more = desc->step_count != 0 || gxi_gemm_names_blocks(desc);
    uint64_t *end = key;
    *end++ = context->id;
    *end++ = (uint64_t)(uint32_t)desc->math << 32 | (uint32_t)algorithm << 2 |
             (uint64_t)(2 * !desc->conjugate_a + !desc->conjugate_b);
    *end++ = (uint64_t)desc->pointer_arrays << 2 | has_more << 1 | !desc->batch_invariant;
    *end++ = any_bits(desc->reserved, GXI_COUNT(desc->reserved));
    *end++ = desc->packed_b ? desc->packed_b->context->id : 0;
    if (has_more)
        end = append_steps_and_blocks(end, desc);
#pragma GCC unroll 32
    for (gxi_operand operand = 0; operand < GXI_GAMMA; operand++)
        end = append_tensor(end, (int)operand, gxi_gemm_tensor(desc, operand));
    end = append_tensor(end, GXI_OPERAND_COUNT, desc->packed_b ? &desc->packed_b->view : NULL);
    return (size_t)(end - key);
}

/* Its first word is no GEMM's. */
static size_t make_pool_key(const gx_context *context, gx_pool_pass pass, const gx_pool_desc *desc,
                            int algorithm, uint64_t *key) {
    const int64_t *const lists[] = {desc->window, desc->stride, desc->dilation, desc->pad_before,
                                    desc->pad_after};
    const int axes =
        desc->x && desc->x->rank > 2 && desc->x->rank <= GXI_POOL_AXES ? desc->x->rank - 2 : 0;
    uint64_t *end = key;
    *end++ = ~context->id;
    *end++ = (uint64_t)(uint32_t)pass << 32 | (uint32_t)desc->index_kind;
    *end++ = (uint64_t)(uint32_t)algorithm << 3 |
             (uint64_t)(4 * !desc->ceil_mode + 2 * !desc->ignore_nan +
                        !any_bits(desc->reserved, GXI_COUNT(desc->reserved)));
    end = append_tensor(end, GXI_POOL_X, desc->x);
    end = append_tensor(end, GXI_POOL_Y, desc->y);
    end = append_tensor(end, GXI_POOL_INDICES, desc->indices);
    for (int i = 0; i < GXI_COUNT(lists); i++) {
        *end++ = lists[i] != NULL;
        for (int axis = 0; lists[i] && axis < axes; axis++)
            *end++ = (uint64_t)lists[i][axis];
    }
    return (size_t)(end - key);
}

static size_t set_index(const uint64_t *key, size_t length) {
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = (hash << 7 | hash >> 57) + key[i];
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    return (hash ^ hash >> 32) * golden_ratio >> (64 - SET_BITS);
}

/* The slot that holds the key, or else the one to put it in, now free. */
static slot *find_slot(gxi_plan_cache *cache, const uint64_t *key, size_t length) {
    slot *const set = &cache->slots[set_index(key, length) * SET_SLOTS];
    for (slot *at = set; at < set + SET_SLOTS; at++)
        if (at->key_length == 0 ||
            (at->key_length == length && memcmp(at->key, key, length * sizeof *key) == 0))
            return at;
    slot *const evicted = &set[cache->evictions++ % SET_SLOTS];
    evicted->key_length = 0;
    return evicted;
}

static void occupy(slot *free_slot, const uint64_t *key, size_t length) {
    memcpy(free_slot->key, key, length * sizeof *key);
    free_slot->key_length = length;
}

gx_status gxi_cached_gemm_plan(gx_context *context, gxi_plan_cache *cache, const gx_gemm_desc *desc,
                               const gxi_gemm_plan **plan) {
    int algorithm = -1;
    if (desc->algorithm)
        GXI_TRY(gxi_find_algorithm(context, desc->algorithm, &algorithm));

    uint64_t key[KEY_WORDS];
    const size_t length = make_gemm_key(context, desc, algorithm, key);
    slot *found = find_slot(cache, key, length);
    if (found->key_length == 0) {
        GXI_TRY(gxi_gemm_make_plan(context, desc, false, &found->gemm));
        occupy(found, key, length);
    }
    *plan = &found->gemm;
    return GX_OK;
}

gx_status gxi_cached_pool_plan(gx_context *context, gxi_plan_cache *cache, gx_pool_pass pass,
                               const gx_pool_desc *desc, const gxi_pool_plan **plan) {
    int algorithm;
    GXI_TRY(gxi_find_pool_algorithm(context, pass, desc->algorithm, &algorithm));

    uint64_t key[KEY_WORDS];
    const size_t length = make_pool_key(context, pass, desc, algorithm, key);
    slot *found = find_slot(cache, key, length);
    if (found->key_length == 0) {
        GXI_TRY(gxi_pool_make_plan(context, pass, desc, false, &found->pool));
        occupy(found, key, length);
    }
    *plan = &found->pool;
    return GX_OK;
}
