/* The problems to time. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "contender.h"

#define MAX_SHAPES 32

typedef struct bench_shape {
    int64_t batch, m, n, k;
} bench_shape;

/* What the command line asks for. A field left zero restricts nothing. */
typedef struct case_choice {
    int shape_count; /* these shapes in place of the device's fixed list */
    bench_shape shapes[MAX_SHAPES];
    int random_count; /* or this many fresh draws */
    uint64_t seed;
    int model_tokens; /* or the products of models, with up to this many tokens */
    gemm_type_list types;
    gemm_epilogue epilogue;
    bool fused; /* the device's fixed list of products with epilogues, in place of all the above */
    gemm_layout layout;
    bool only_plain, only_packed;
} case_choice;

typedef struct case_list {
    int count;
    bench_case *cases; /* release with free */
} case_list;

/* Cases with the same types, epilogue and form of B come together. */
case_list list_cases(gx_device device, const case_choice *choice);

/* Where B is narrower than a float A, the peers are given weights of A's dtype. */
gemm_spec peer_spec(gemm_spec spec);

/* The aligned problem that a user of a peer which refuses `spec` would pad it to. */
gemm_spec pad_spec(gemm_spec spec);

#endif
