#include "sweep/run_case.h"

#include "common/number.h"
#include "common/util.h"
#include "support/block.h"
#include "support/problem.h"
#include "sweep/call_forms.h"
#include "sweep/difference.h"
#include "sweep/fill.h"
#include "sweep/judge.h"
#include "sweep/watchdog.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { WORKSPACE_MARGIN = 256, WORKSPACE_POISON = NAN_BYTE };

/* What one run of a case holds. Each step returns false once `result` is settled. */
typedef struct trial {
    gx_context *context;
    const gemm_case *test;
    random_source random;
    block blocks[OPERAND_COUNT], workspace;
    size_t workspace_offset, workspace_bytes;
    void *device_data[OPERAND_COUNT];
    unsigned char *found; /* D's block after the run; its host mirror keeps what it held before */
    gx_packed *packed;
    call_forms forms;
    gx_plan *plan;
    case_result result;
} trial;

__attribute__((format(printf, 2, 3))) static bool fail(trial *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run->result.why, sizeof run->result.why, format, arguments);
    va_end(arguments);
    run->result.verdict = FAILED;
    return false;
}

static bool succeeded(trial *run, const char *step, gx_status status) {
    return status == GX_OK || fail(run, "%s: %s", step, gx_last_error());
}

/* For the calls that choose an algorithm, where one that was forced may refuse. */
static bool accepted(trial *run, const char *step, gx_status status) {
    if (!succeeded(run, step, status) && status == GX_ERROR_UNSUPPORTED && run->test->algorithm)
        run->result.verdict = REFUSED;
    return status == GX_OK;
}

static void bind(const trial *run, void *const data[OPERAND_COUNT], gemm_binding *binding) {
    gemm_case_bind(run->test, data, binding);
    call_forms_apply(&run->forms, run->test, binding);
    if (run->packed) {
        binding->desc.b = NULL;
        binding->desc.packed_b = run->packed;
    }
}

/* Most refusals depend on the shape alone, and can be found before anything is allocated. */
static bool worth_running(trial *run) {
    void *const no_data[OPERAND_COUNT] = {0};
    gemm_binding binding;
    bind(run, no_data, &binding);
    size_t bytes = 0;
    return run->test->kind.packed_b ||
           accepted(run, "gx_gemm_workspace_size",
                    gx_gemm_workspace_size(run->context, &binding.desc, &bytes));
}

static bool create_operands(trial *run) {
    for (operand op = 0; op < OPERAND_COUNT; op++) {
        const placed_tensor *placed = &run->test->operands[op];
        if (placed->tensor.dtype == GX_NO_DTYPE)
            continue;
        run->blocks[op] = block_create(run->context, placed->bytes, placed->end_alignment);
        run->device_data[op] = run->blocks[op].device + placed->offset;
        fill_operand(run->test, op, &run->random, run->blocks[op].host);
        if (!succeeded(run, "upload", block_upload(&run->blocks[op])))
            return false;
    }
    call_forms_create(&run->forms, run->context, run->test, run->blocks);
    return true;
}

static bool pack(trial *run) {
    gx_tensor b = run->test->operands[OP_B].tensor;
    b.data = run->device_data[OP_B];
    return succeeded(run, "gx_pack_b", gx_pack_b(run->context, &b, NULL, &run->packed));
}

static bool check_plan(trial *run, const gemm_binding *binding) {
    const char *asked = run->test->algorithm, *chosen = gx_plan_algorithm(run->plan);
    if (asked && strcmp(asked, chosen) != 0)
        return fail(run, "the plan uses %s", chosen);
    size_t queried = 0;
    if (!succeeded(run, "gx_gemm_workspace_size",
                   gx_gemm_workspace_size(run->context, &binding->desc, &queried)))
        return false;
    run->workspace_bytes = gx_plan_workspace_size(run->plan);
    if (queried != run->workspace_bytes)
        return fail(run, "the query says %zu bytes of workspace, but the plan wants %zu", queried,
                    run->workspace_bytes);
    const size_t bound = workspace_bound(&binding->tensors[OP_A], &binding->tensors[OP_B]);
    return queried <= bound ||
           fail(run, "%zu bytes of workspace is more than the bound, %zu", queried, bound);
}

/* A one-shot case is planned too, so that it compiles here and not while it has the device. */
static bool plan(trial *run) {
    void *data[OPERAND_COUNT] = {0};
    for (operand op = 0; op < OPERAND_COUNT; op++) {
        if (!run->device_data[op] || run->test->call == CALL_PLAN_WITHOUT_ADDRESSES)
            continue;
        const size_t element = gx_dtype_size(run->test->operands[op].tensor.dtype);
        data[op] = (char *)run->device_data[op] +
                   (run->test->call == CALL_PLAN_ONE_ELEMENT_OFF ? element : 0);
    }
    gemm_binding binding;
    bind(run, data, &binding);
    return accepted(run, "gx_gemm_plan", gx_gemm_plan(run->context, &binding.desc, &run->plan)) &&
           check_plan(run, &binding);
}

static bool create_workspace(trial *run) {
    if (run->test->call == CALL_ONE_SHOT || run->workspace_bytes == 0)
        return true;
    run->workspace_offset = (size_t)random_between(&run->random, 0, WORKSPACE_MARGIN);
    run->workspace =
        block_create(run->context, run->workspace_offset + run->workspace_bytes + WORKSPACE_MARGIN,
                     BLOCK_AT_START);
    memset(run->workspace.host, WORKSPACE_POISON, run->workspace.bytes);
    return succeeded(run, "upload", block_upload(&run->workspace));
}

static void *data_of(const gx_tensor *tensor) {
    return tensor ? tensor->data : NULL;
}

static bool launch(trial *run) {
    void *const *data = run->device_data;
    gemm_binding binding;
    bind(run, data, &binding);
    const gx_gemm_desc *desc = &binding.desc;
    if (run->test->kind.grouped)
        return accepted(run, "gx_gemm_grouped", run_as_group(run->context, desc, run->random));
    if (run->test->call == CALL_ONE_SHOT)
        return accepted(run, "gx_gemm", gx_gemm(run->context, desc, NULL));
    const gx_gemm_buffers buffers = {.a = data_of(desc->a),
                                     .b = data_of(desc->b),
                                     .c = data_of(desc->c),
                                     .d = data_of(desc->d),
                                     .a_zero_point = data[OP_A_ZERO],
                                     .b_zero_point = data[OP_B_ZERO],
                                     .alpha = data_of(desc->alpha),
                                     .beta = data_of(desc->beta),
                                     .packed_b = run->packed};
    void *workspace = run->workspace.device ? run->workspace.device + run->workspace_offset : NULL;
    return succeeded(run, "gx_gemm_run",
                     gx_gemm_run(run->plan, &buffers, workspace, run->workspace_bytes, NULL));
}

static bool run_on_device(trial *run, bool (*step)(trial *), const char *description,
                          unsigned timeout_seconds) {
    watchdog_enter(description, timeout_seconds);
    const bool done = step(run);
    /* A GPU that has faulted fails every later call. */
    if (gx_synchronize(run->context, NULL) != GX_OK)
        fatal(EXIT_FAILURE, "%s\nFAULTED %s", gx_last_error(), description);
    watchdog_leave();
    return done;
}

static bool download_d(trial *run, unsigned char **copy) {
    const block *d = &run->blocks[OP_D];
    *copy = allocate_or_exit(d->bytes);
    return succeeded(run, "download", gx_copy_to_host(run->context, *copy, d->device, d->bytes));
}

static const char *algorithm_of(const trial *run) {
    return run->plan ? gx_plan_algorithm(run->plan) : "the group";
}

static bool check_output(trial *run) {
    if (!download_d(run, &run->found))
        return false;
    unsigned char *blocks[OPERAND_COUNT];
    for (operand op = 0; op < OPERAND_COUNT; op++)
        blocks[op] = run->blocks[op].host;
    char faults[900] = "";
    FILE *out = fmemopen(faults, sizeof faults - 1, "w");
    const bool right = judge_output(run->test, blocks, run->found, out);
    fclose(out);
    return right || fail(run, "%s: %s", algorithm_of(run), faults);
}

/* A bound leaves room for a sum whose order changes from run to run. */
static bool check_second_run(trial *run, const char *description, unsigned timeout_seconds) {
    unsigned char *again = NULL;
    bool same = succeeded(run, "upload", block_upload(&run->blocks[OP_D])) &&
                run_on_device(run, launch, description, timeout_seconds) && download_d(run, &again);
    if (same) {
        char faults[900] = "";
        FILE *out = fmemopen(faults, sizeof faults - 1, "w");
        same = report_wrong_elements(&run->test->operands[OP_D], again, run->found, differs_in_bits,
                                     out) == 0;
        fclose(out);
        if (!same)
            fail(run, "%s gave other bits on a second run: %s", algorithm_of(run), faults);
    }
    free(again);
    return same;
}

static bool check_workspace_margins(trial *run) {
    const block *workspace = &run->workspace;
    if (!workspace->context)
        return true;
    if (!succeeded(run, "download", block_download(workspace)))
        return false;
    const unsigned char *after = workspace->host + run->workspace_offset + run->workspace_bytes;
    for (size_t i = 0; i < WORKSPACE_MARGIN; i++)
        if (after[i] != WORKSPACE_POISON ||
            (i < run->workspace_offset && workspace->host[i] != WORKSPACE_POISON))
            return fail(run, "%s wrote outside its %zu bytes of workspace",
                        gx_plan_algorithm(run->plan), run->workspace_bytes);
    return true;
}

case_result run_case(gx_context *context, const gemm_case *test, const char *description,
                     unsigned timeout_seconds) {
    trial run = {.context = context, .test = test, .random = test->random};
    if (worth_running(&run) && create_operands(&run) &&
        (!test->kind.packed_b || run_on_device(&run, pack, description, timeout_seconds)) &&
        (test->kind.grouped || plan(&run)) && create_workspace(&run) &&
        run_on_device(&run, launch, description, timeout_seconds) && check_output(&run) &&
        check_workspace_margins(&run) &&
        (gemm_case_is_integer(test) || check_second_run(&run, description, timeout_seconds)))
        run.result.verdict = PASSED;

    gx_plan_destroy(run.plan);
    gx_packed_destroy(run.packed);
    block_destroy(&run.workspace);
    call_forms_destroy(&run.forms);
    for (operand op = 0; op < OPERAND_COUNT; op++)
        block_destroy(&run.blocks[op]);
    free(run.found);
    return run.result;
}
