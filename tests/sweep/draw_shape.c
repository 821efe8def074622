#include "common/util.h"
#include "sweep/draw.h"

#include <math.h>

typedef gemm_shape (*shape_family)(random_source *random, const shape_scale *scale);

/* A size at or beside a multiple of `tile`, or anywhere below the last of them. */
static int64_t near_edge(random_source *random, int64_t tile, int64_t most_tiles) {
    const int64_t edge = tile * random_between(random, 1, most_tiles);
    switch (random_between(random, 0, 7)) {
    case 0:
    case 1:
        return edge;
    case 2:
        return edge + 1;
    case 3:
        return max64(edge - 1, 1);
    case 4:
        return round_up(random_between(random, 1, edge), 16);
    case 5:
        return random_log_between(random, 1, edge);
    default:
        return random_between(random, 1, edge);
    }
}

/* A kernel that takes a few terms in a step still packs and unrolls by whole vectors. */
static int64_t k_step(random_source *random, const shape_scale *scale) {
    return max64(scale->tile.tile_k, random_percent(random, 50) ? 1 : 64);
}

static int64_t small_batch(random_source *random) {
    return random_percent(random, 60) ? 1 : random_between(random, 2, 8);
}

static gemm_shape around_tiles(random_source *random, const shape_scale *scale, int most_tiles) {
    gemm_shape shape = {.batch = small_batch(random)};
    shape.m = near_edge(random, scale->tile.tile_m, most_tiles);
    shape.n = near_edge(random, scale->tile.tile_n, most_tiles);
    shape.k = near_edge(random, k_step(random, scale), most_tiles);
    return shape;
}

static gemm_shape one_tile(random_source *random, const shape_scale *scale) {
    return around_tiles(random, scale, 1);
}

static gemm_shape several_tiles(random_source *random, const shape_scale *scale) {
    return around_tiles(random, scale, 3);
}

/* Enough steps of k to go round any pipeline several times, and across cache blocks. */
static gemm_shape many_k_blocks(random_source *random, const shape_scale *scale) {
    gemm_shape shape = around_tiles(random, scale, 2);
    shape.batch = min64(shape.batch, 2);
    shape.k += max64(scale->tile.tile_k, 128) * random_between(random, 5, 36);
    return shape;
}

/* A small D makes split-k pay, and from 33,026 terms a sum can outgrow an int32. */
static gemm_shape long_k(random_source *random, const shape_scale *scale) {
    gemm_shape shape = {.batch = random_between(random, 1, 2)};
    shape.m = random_between(random, 1, min64(scale->tile.tile_m + 1, 20));
    shape.n = random_between(random, 1, min64(scale->tile.tile_n + 1, 20));
    shape.k = near_edge(random, 32768, 4) + (random_percent(random, 50) ? 32768 : 0);
    return shape;
}

/* Some worker takes several tiles, counted along m and n, along n alone, or along the batch. */
static gemm_shape many_tiles(random_source *random, const shape_scale *scale) {
    gemm_shape shape = one_tile(random, scale);
    const int64_t tiles = random_between(random, scale->many_tiles, 2 * scale->many_tiles);
    const int64_t side = (int64_t)sqrt((double)tiles);
    shape.batch = 1;
    shape.k += random_between(random, 0, 2) * scale->tile.tile_k;
    switch (random_between(random, 0, 2)) {
    case 0:
        shape.m += side * scale->tile.tile_m;
        shape.n += side * scale->tile.tile_n;
        break;
    case 1:
        shape.n += tiles * scale->tile.tile_n;
        break;
    default:
        shape.batch = tiles;
    }
    return shape;
}

static gemm_shape tiny_batched(random_source *random, const shape_scale *scale) {
    gemm_shape shape = {.batch = random_log_between(random, 1, 20 * scale->many_tiles)};
    shape.m = near_edge(random, 8, 3);
    shape.n = near_edge(random, 8, 3);
    shape.k = near_edge(random, 16, 2);
    return shape;
}

static gemm_shape few_rows(random_source *random, const shape_scale *scale) {
    gemm_shape shape = {.batch = 1, .m = random_log_between(random, 1, 17)};
    shape.n = near_edge(random, max64(scale->tile.tile_n, 64), 10);
    shape.k = near_edge(random, 256, 8);
    return shape;
}

/* One or two sizes are past the cache blocks of a CPU. */
static gemm_shape lopsided(random_source *random, const shape_scale *scale) {
    gemm_shape shape = several_tiles(random, scale);
    shape.batch = 1;
    if (random_percent(random, 50))
        shape.m = random_log_between(random, 100, 2500);
    if (random_percent(random, 50))
        shape.n = random_log_between(random, 300, 5000);
    return shape;
}

gemm_shape draw_shape(random_source *random, const shape_scale *scale, int turn) {
    static const shape_family families[] = {
        one_tile, several_tiles, many_k_blocks, tiny_batched, several_tiles, many_tiles,
        one_tile, few_rows,      several_tiles, long_k,       one_tile,      lopsided};
    gemm_shape shape = families[turn % COUNT(families)](random, scale);
    const int64_t most_k = max64(scale->most_products / (shape.batch * shape.m * shape.n), 8);
    if (shape.k > most_k)
        shape.k = random_between(random, most_k / 2, most_k);
    return shape;
}
