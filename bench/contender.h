/* An implementation of an operation to be timed: gemmex, or a peer. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "common/pool_workload.h"
#include "common/workload.h"

/* How gemmex is asked for the product. The peers always get a strided batch. */
typedef enum call_form { STRIDED, POINTERS, GROUPED, INVARIANT, CALL_FORM_COUNT } call_form;

typedef struct bench_case {
    gemm_spec spec;
    bool packed_b; /* every contender packs B before the clock starts */
} bench_case;

/* Issues one call on a set of the operation's buffers, and says whether it was accepted. */
typedef bool (*contender_run)(void *state, const void *set, gx_stream stream);

typedef struct contender {
    const char *name;
    bool rated; /* ratios are taken against the fastest rated peer; others are only shown */
    const char *(*version)(void);
    /* Whether a peer is shown beside such cases at all. It is given peer_spec's. */
    bool (*takes)(const gemm_spec *spec, bool packed_b);
    /* Everything that a program would do once for a shape. A contender may offer several variants,
     * counted from 0, of which the fastest is kept. NULL refuses the case, or ends the variants. */
    void *(*prepare)(const workload *work, bool packed_b, int variant, gx_stream stream);
    contender_run run;
    void (*release)(void *state);
    /* For one in another process, in place of `run`: the seconds of a call, over one sample. */
    double (*time_itself)(void *state);
    bool unverified; /* what it writes is not the case's D */
} contender;

extern const contender gemmex_plan, gemmex_one_shot;
extern const contender gemmex_best; /* its variants are the algorithms that take the case */
extern const contender gemmex_bare; /* the product alone, to show what its epilogue costs */
extern const contender gemmex_drop_in, openblas_only_peer; /* both through CBLAS */
extern const contender onednn_peer, openblas_peer, libxsmm_peer, cublas_peer, cublaslt_peer,
    pytorch_peer;

/* The same, for either pass of max pooling. A peer keeps indices in its own way. */
typedef struct pool_contender {
    const char *name;
    void *(*prepare)(const pool_workload *work);
    contender_run run;
    void (*release)(void *state);
    double (*time_itself)(void *state);
} pool_contender;

extern const pool_contender onednn_pool_peer, cudnn_pool_peer, pytorch_pool_peer;

/* For all of gemmex's contenders, from now on. */
void gemmex_set_form(call_form chosen);

/* For a state of gemmex_plan or gemmex_best. */
const char *gemmex_plan_algorithm(const void *state);

#endif
