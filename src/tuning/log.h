/* GEMMEX_LOG. Calls must be valid. */
#ifndef GXI_TUNING_LOG_H
#define GXI_TUNING_LOG_H

#include "core/plan.h"

gx_status gxi_open_log(gx_context *context);
void gxi_close_log(gx_context *context);

/* For a context whose `log` is set. `plan` gives the algorithm, and is NULL for a quantization. */
void gxi_log_call(const gx_context *context, gx_call call, const gx_plan *plan);
/* Keeps a gx_call off the stack of the shortest path. */
void gxi_log_gemm(const gx_context *context, const gx_gemm_desc *desc, const gx_plan *plan);

/* A plan keeps no descriptor, so it keeps the line for its runs. */
gx_status gxi_keep_log_line(const gx_context *context, gx_call call, gx_plan *plan);
void gxi_log_run(const gx_context *context, const gx_plan *plan);

/* Set while this thread times calls, which printing would slow. */
extern _Thread_local bool gxi_log_is_paused;

#endif
