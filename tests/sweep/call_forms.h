/* The other ways to ask for a case's product. Each is derived from its strided tensors, which are
 * what the reference is given. Failures exit. */
#ifndef SWEEP_CALL_FORMS_H
#define SWEEP_CALL_FORMS_H

#include "support/block.h"
#include "sweep/gemm_case.h"

/* What those forms keep on the device. Starts zeroed. */
typedef struct call_forms {
    block arrays[OP_D + 1], quads[OP_B + 1], scalars;
    gx_tensor quad_tensors[OP_B + 1];
} call_forms;

/* `operands` are the case's blocks, filled. */
void call_forms_create(call_forms *forms, gx_context *context, const gemm_case *test,
                       const block operands[OPERAND_COUNT]);
void call_forms_destroy(call_forms *forms);

/* Rewrites a binding to the case's blocks, or to no addresses. */
void call_forms_apply(const call_forms *forms, const gemm_case *test, gemm_binding *binding);

/* Runs the product as a group of unequal blocks of D. */
gx_status run_as_group(gx_context *context, const gx_gemm_desc *desc, random_source random);

#endif
