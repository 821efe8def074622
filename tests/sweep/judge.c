#include "sweep/judge.h"

#include "common/accuracy.h"
#include "common/util.h"
#include "sweep/difference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FLOAT_LITERAL_ERROR 1e-6 /* they are written with about as many digits as an f32 has */

typedef struct hearing {
    const gemm_case *test;
    unsigned char *const *blocks;
    const unsigned char *found;
    unsigned char *right; /* D's block as it was, and then with the reference's elements */
    FILE *out;
} hearing;

/* The case with `d` as D's block. Where C is D, it stays the block from before the run. */
static void bind_to(const hearing *self, const unsigned char *d, gemm_binding *binding) {
    void *data[OPERAND_COUNT] = {0};
    for (operand op = 0; op < OPERAND_COUNT; op++)
        if (self->blocks[op])
            data[op] = self->blocks[op] + self->test->operands[op].offset;
    gemm_case_bind(self->test, data, binding);
    if (self->test->kind.c == C_IS_D) {
        binding->tensors[OP_C] = binding->tensors[OP_D];
        binding->desc.c = &binding->tensors[OP_C];
    }
    binding->tensors[OP_D].data = (void *)(d + self->test->operands[OP_D].offset);
}

static void compute_reference(const hearing *self) {
    gemm_binding binding;
    bind_to(self, self->right, &binding);
    require_ok(gx_gemm_reference(&binding.desc));
}

static bool matches_reference(const hearing *self, element_test is_wrong) {
    compute_reference(self);
    return report_wrong_elements(&self->test->operands[OP_D], self->found, self->right, is_wrong,
                                 self->out) == 0;
}

static bool reference_matches_literals(const hearing *self) {
    const value_list literal = self->test->literals[OP_D];
    const placed_tensor *d = &self->test->operands[OP_D];
    const size_t size = gx_dtype_size(d->tensor.dtype);
    const double error = gemm_case_is_integer(self->test) ? 0 : FLOAT_LITERAL_ERROR;
    for (size_t i = 0; literal.values && i < d->bytes / size; i++) {
        const double value = number_load(self->right + i * size, d->tensor.dtype).real;
        const double stated = literal.values[i % literal.count];
        if (!(fabs(value - stated) <= error * fabs(stated))) {
            fprintf(self->out, "the reference gives element %zu as %.17g, not %.17g. ", i, value,
                    stated);
            return false;
        }
    }
    return true;
}

/* A stride of 0 along k repeats one value, whose mean is not zero. */
static bool has_zero_mean_terms(const gemm_case *test) {
    const gx_tensor *a = &test->operands[OP_A].tensor, *b = &test->operands[OP_B].tensor;
    return test->values == VALUES_RANDOM && !test->literals[OP_A].values &&
           !(a->layout == GX_STRIDED && a->strides[a->rank - 1] == 0) &&
           !(b->layout == GX_STRIDED && b->strides[b->rank - 2] == 0);
}

static bool is_within_bounds(const hearing *self) {
    gemm_binding binding;
    bind_to(self, self->found, &binding);
    if (gx_gemm_verify(&binding.desc) != GX_OK) {
        fprintf(self->out, "%s. ", gx_last_error());
        return false;
    }
    if (!has_zero_mean_terms(self->test))
        return true;
    const accuracy measured = measure_accuracy(&binding.desc);
    if (measured.error <= measured.limit)
        return true;
    fprintf(self->out, "the error in norm is %.3g; the limit is %.3g. ", measured.error,
            measured.limit);
    return false;
}

static bool has_right_elements(const hearing *self) {
    const gemm_case *test = self->test;
    if (gemm_case_is_integer(test) || test->values == VALUES_SMALL_INTEGERS)
        return matches_reference(self, differs_in_value);
    if (!is_within_bounds(self)) {
        matches_reference(self, differs_widely);
        return false;
    }
    if (test->literals[OP_D].values)
        compute_reference(self);
    return true;
}

bool judge_output(const gemm_case *test, unsigned char *const blocks[OPERAND_COUNT],
                  const unsigned char *found, FILE *out) {
    const placed_tensor *d = &test->operands[OP_D];
    const hearing self = {test, blocks, found,
                          memcpy(allocate_or_exit(d->bytes), blocks[OP_D], d->bytes), out};
    const bool right = has_right_elements(&self) && reference_matches_literals(&self);
    const bool tidy = report_stray_writes(d, found, self.right, out) == 0;
    free(self.right);
    return right && tidy;
}
