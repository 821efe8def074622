/* What the peers that use oneDNN share. */
#ifndef BENCH_CPU_ONEDNN_H
#define BENCH_CPU_ONEDNN_H

#include "common/util.h"
#include "contender.h"

#include <dnnl.h>
#include <stdlib.h>

enum { MOST_ARGUMENTS = 5 + GX_MAX_STEPS };

/* A primitive with its memory. The CPU has one set of buffers, so they are attached at the start.
 */
typedef struct onednn_state {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_t primitive;
    int argument_count;
    dnnl_exec_arg_t arguments[MOST_ARGUMENTS];
} onednn_state;

#define REQUIRE_DNNL(call)                                                                         \
    do {                                                                                           \
        const dnnl_status_t status = (call);                                                       \
        if (status != dnnl_success)                                                                \
            fatal(EXIT_FAILURE, "%s failed with status %d", #call, (int)status);                   \
    } while (0)

/* 0 for a dtype that oneDNN lacks. */
dnnl_data_type_t onednn_type(gx_dtype dtype);

/* Of the tensor's last `rank` dimensions. With `any_format`, the primitive chooses the layout. */
dnnl_memory_desc_t onednn_describe(const gx_tensor *tensor, int rank, bool any_format);

/* It has no primitive yet. */
onednn_state *onednn_open(void);
dnnl_memory_t onednn_attach(onednn_state *self, const_dnnl_primitive_desc_t chosen, int argument,
                            void *data);

/* A contender's. */
bool onednn_run(void *state, const void *set, gx_stream stream);
void onednn_release(void *state);

#endif
