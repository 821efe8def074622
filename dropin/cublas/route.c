#include "cublas/route.h"

#include "cublas/contexts.h"
#include "cublas/environment.h"
#include "cublas/speed.h"

#include <string.h>

/* gemmex writes C only in its last step, so after a failure cuBLAS can still take the call. */
static bool serve(const nv_call *x, nv_translation *as) {
    if (!(as->settings.context = nv_current_context()))
        return false;
    const nv_operand a = x->a, b = x->b, c = x->c;
    if (x->entry == NV_BATCHED_EX)
        return gx_gemm_batched_ex(&as->settings, as->trans_a, as->trans_b, x->m, x->n, x->k,
                                  x->alpha, (const void *const *)a.data, as->inputs, a.leading,
                                  (const void *const *)b.data, as->inputs, b.leading, x->beta,
                                  (const void *const *)c.data, as->output, c.leading,
                                  (void *const *)c.data, as->output, c.leading, x->batch,
                                  as->compute, NULL, 0) == GX_OK;
    return gx_gemm_strided_batched_ex(&as->settings, as->trans_a, as->trans_b, x->m, x->n, x->k,
                                      x->alpha, a.data, as->inputs, a.leading, a.stride, b.data,
                                      as->inputs, b.leading, b.stride, x->beta, c.data, as->output,
                                      c.leading, c.stride, (void *)c.data, as->output, c.leading,
                                      c.stride, x->batch, as->compute, NULL, 0) == GX_OK;
}

/* The two libraries have been compared on no other GPU. */
static bool is_on_hopper(void) {
    const gx_context *context = nv_current_context();
    return context && strcmp(gx_context_info(context)->isa, "sm_90") == 0;
}

static bool prefers_gemmex(const nv_call *call, const nv_translation *as) {
    const nv_environment *environment = nv_read_environment();
    return environment->serves_all ||
           (!environment->serves_only_refused && nv_gemmex_is_faster(call, as) && is_on_hopper());
}

nv_status nv_route(nv_library *library, const nv_call *call) {
    const nv_cublas *cublas = nv_functions(library);
    if (!cublas)
        return NV_CUBLAS_STATUS_NOT_INITIALIZED;
    nv_translation translation;
    if (!nv_translate(cublas, call, &translation))
        return nv_issue(cublas, call);
    if (prefers_gemmex(call, &translation))
        return serve(call, &translation) ? NV_CUBLAS_STATUS_SUCCESS : nv_issue(cublas, call);
    const nv_status status = nv_issue(cublas, call);
    return status == NV_CUBLAS_STATUS_NOT_SUPPORTED && serve(call, &translation)
               ? NV_CUBLAS_STATUS_SUCCESS
               : status;
}
