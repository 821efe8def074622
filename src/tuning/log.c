#include "tuning/log.h"

#include "core/host_memory.h"
#include "tuning/call_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

_Thread_local bool gxi_log_is_paused;

gx_status gxi_open_log(gx_context *context) {
    const char *path = secure_getenv("GEMMEX_LOG");
    if (!path || !path[0] || strcmp(path, "0") == 0)
        return GX_OK;
    if (strcmp(path, "1") == 0) {
        context->log = stderr;
        return GX_OK;
    }
    if (!(context->log = fopen(path, "ae")))
        return GXI_INVALID("GEMMEX_LOG: %.300s: %s", path, strerror(errno));
    /* A line is one write, so processes can share the file. */
    (void)setvbuf(context->log, NULL, _IOLBF, 0);
    return GX_OK;
}

void gxi_close_log(gx_context *context) {
    if (context->log && context->log != stderr)
        (void)fclose(context->log);
}

static gx_status write_line(gx_call call, const gx_plan *plan, char *line) {
    call.gemm.algorithm = call.pool.algorithm =
        plan && plan->algorithm ? plan->algorithm->name : NULL;
    return gxi_call_text(&call, true, line);
}

static void print(const gx_context *context, const char *line) {
    if (!gxi_log_is_paused)
        (void)fprintf(context->log, "%s\n", line);
}

void gxi_log_call(const gx_context *context, gx_call call, const gx_plan *plan) {
    char line[GX_CALL_TEXT_BYTES];
    if (!gxi_log_is_paused && write_line(call, plan, line) == GX_OK)
        print(context, line);
}

void gxi_log_gemm(const gx_context *context, const gx_gemm_desc *desc, const gx_plan *plan) {
    gxi_log_call(context, (gx_call){.gemm = *desc}, plan);
}

gx_status gxi_keep_log_line(const gx_context *context, gx_call call, gx_plan *plan) {
    char line[GX_CALL_TEXT_BYTES];
    if (!context->log || write_line(call, plan, line) != GX_OK)
        return GX_OK;
    const size_t bytes = strlen(line) + 1;
    GXI_TRY(gxi_allocate(&context->allocator, bytes, "a plan", (void **)&plan->log_line));
    memcpy(plan->log_line, line, bytes);
    return GX_OK;
}

void gxi_log_run(const gx_context *context, const gx_plan *plan) {
    print(context, plan->log_line);
}
