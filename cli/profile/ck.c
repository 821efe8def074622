/* gemmex ck: profiles with the arguments, and the output, of Composable Kernel's profiler. */
#include "commands.h"
#include "common/device.h"
#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"
#include "profile/call_list.h"
#include "profile/ck_calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: gemmex ck [--device cpu|cuda[:N]] [--threads N] OP dtype layout verify init log time "
    "...\n"
    "Takes the arguments of Composable Kernel's profiler, and exits with 0 if verification "
    "passes.\n"
    "  dtype    0 f32, 1 f16, 2 bf16, 3 i8, unless noted\n"
    "  layout   0 NN, 1 NT, 2 TN, 3 TT\n"
    "  init     0 zeros, 1 small integers, 2 decimals\n"
    "  verify, log and time are 0 or 1. A stride of 0 or less is automatic.\n"
    "  gemm                          M N K sA sB sC [warmup iters]; also dtype 4, fp8\n"
    "  batched_gemm                  M N K sA sB sC bsA bsB bsC batch\n"
    "  grouped_gemm                  Ms Ns Ks sAs sBs sCs, each with commas\n"
    "  gemm_multiply_add             M N K sA sB sD0 sD1 sE; 0 f16, 1 f16 by fp8 with D in f32\n"
    "  gemm_add_multiply             M N K sA sB sD0 sD1 sE\n"
    "  gemm_fastgelu                 M N K sA sB sE\n"
    "  gemm_add_relu                 M N K sA sB sD0 sE; 0 f16 by i8, 1 bf16 by i8\n"
    "  gemm_add_relu_add_layernorm   M N K sA sB sD0 sD1 sH; dtype 0 to 2\n"
    "  gemm_blockscale_wp 7 layout tile verify init log time M N K sA sB sE; tile 0 128x128, 1 "
    "1x128\n"
    "  max_pool2d_fwd dtype verify init log time return_index LISTS; 0 f32, 1 bf16, 2 f16, 3 i8\n"
    "  max_pool2d_bwd, max_pool3d_bwd dtype verify init log time LISTS; 0 f16, 1 f32, 5 bf16\n"
    "  LISTS    --length N C [D] H W --wsize .. --wstride .. --wdilation .. --pad1 .. --pad2 ..\n"
    "example: gemmex ck gemm_multiply_add 0 0 1 1 0 1 128 128 128 0 0 0 0 0 --device cuda\n";

const char *ck_text(ck_arguments *given, const char *name) {
    if (given->next == given->end)
        fatal(EXIT_BAD_INPUT, "%s is missing; see gemmex ck --help", name);
    return *given->next++;
}

int64_t ck_integer(ck_arguments *given, const char *name, int64_t low, int64_t high) {
    return parse_integer(name, ck_text(given, name), low, high);
}

void ck_read_manner(ck_arguments *given, ck_request *request) {
    request->manner.skips_verifying = !ck_integer(given, "verify", 0, 1);
    request->manner.values = (call_values)ck_integer(given, "init", CALL_ZEROS, CALL_RANDOM);
    request->prints_operands = ck_integer(given, "log", 0, 1);
    request->manner.skips_timing = !ck_integer(given, "time", 0, 1);
}

void ck_add_call(ck_request *request, const gx_call *call) {
    char line[GX_CALL_TEXT_BYTES];
    require_ok(gx_call_text(call, line));
    request->calls = (gx_call **)reallocarray((void *)request->calls, (size_t)request->count + 1,
                                              sizeof(gx_call *));
    if (!request->calls)
        fatal(EXIT_FAILURE, "no memory for the calls");
    request->calls[request->count++] = parse_call(line);
}

/* Ours may come anywhere. getopt would take a stride of -1 for an option. */
static ck_arguments take_own_options(int argc, char **argv, gx_context_desc *device) {
    ck_arguments all = {argv + 1, argv + argc}, kept = {argv + 1, argv + 1};
    while (all.next < all.end) {
        char *word = *all.next++;
        if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
            exit_with_usage(usage, true);
        if (strncmp(word, "--device=", 9) == 0)
            device_parse(word + 9, device);
        else if (strcmp(word, "--device") == 0)
            device_parse(ck_text(&all, "the device"), device);
        else if (strcmp(word, "--threads") == 0)
            threads_parse(ck_text(&all, "the number of threads"), device);
        else
            *kept.end++ = word;
    }
    return kept;
}

static ck_request read_request(ck_arguments given) {
    static const struct {
        const char *name;
        void (*read)(int operation, ck_arguments *given, ck_request *request);
        int operation;
    } known[] = {{"gemm", ck_read_gemm, CK_GEMM},
                 {"batched_gemm", ck_read_gemm, CK_BATCHED},
                 {"grouped_gemm", ck_read_gemm, CK_GROUPED},
                 {"gemm_multiply_add", ck_read_gemm, CK_MULTIPLY_ADD},
                 {"gemm_add_multiply", ck_read_gemm, CK_ADD_MULTIPLY},
                 {"gemm_fastgelu", ck_read_gemm, CK_FASTGELU},
                 {"gemm_add_relu", ck_read_gemm, CK_ADD_RELU},
                 {"gemm_add_relu_add_layernorm", ck_read_gemm, CK_LAYERNORM},
                 {"gemm_blockscale_wp", ck_read_gemm, CK_BLOCKSCALE},
                 {"max_pool2d_fwd", ck_read_pool, CK_FORWARD_2D},
                 {"max_pool2d_bwd", ck_read_pool, CK_BACKWARD_2D},
                 {"max_pool3d_bwd", ck_read_pool, CK_BACKWARD_3D}};
    const int which = FIND_NAME("an operation", ck_text(&given, "the operation"), known);
    ck_request request = {0};
    known[which].read(known[which].operation, &given, &request);
    reject_extra_arguments((int)(given.end - given.next), given.next, 0);
    return request;
}

static void print_operands(call_data *data) {
    call_data_fetch(data);
    call_data_bind(data, CALL_ON_HOST);
    for (int i = 0; i < data->call->operand_count; i++) {
        gx_tensor view;
        require_ok(gx_tensor_resolve(data->call->operands[i].tensor, &view));
        printf("%s:", data->call->operands[i].name);
        for (int64_t j = 0; j < element_count(&view); j++)
            printf("%c%.10g", j ? ',' : ' ', number_load(element_at(&view, j), view.dtype).real);
        putchar('\n');
    }
}

static void print_perf(const char *label, const subject *problem, const entry *line) {
    const double rate = line->seconds > 0 ? 1 / line->seconds : 0;
    printf("%s: %.6g ms, %.6g TFlops, %.6g GB/s, %s\n", label, line->seconds * 1e3,
           problem->operations * rate / 1e12, problem->bytes * rate / 1e9, line->name);
}

int ck_command(int argc, char **argv) {
    on_failure.status = EXIT_FAILURE; /* as that profiler's, for bad arguments too */
    gx_context_desc device = {0};
    const ck_request request = read_request(take_own_options(argc, argv, &device));
    gx_context *context = device_open(device);
    replay work;
    const subject problem =
        replay_open(&work, context, request.calls, request.count, request.manner);
    const entry_list list = measure_entries(&problem, NULL);
    for (int i = 0; i < request.count && request.prints_operands; i++)
        print_operands(&work.members[i]);
    for (const entry *line = list.entries; line < list.entries + list.count; line++) {
        if (line->outcome == VERIFIED)
            print_perf("Perf", &problem, line);
        else if (line->outcome == WRONG || list.entries->outcome != VERIFIED)
            printf("%s: %s\n", line->name, line->reason);
    }
    const bool passed = have_passed(list);
    if (list.count > 0 && list.entries->outcome == VERIFIED)
        print_perf("Best Perf", &problem, list.entries);
    free_entries(list);
    replay_close(&work);
    for (int i = 0; i < request.count; i++)
        gx_call_destroy(request.calls[i]);
    free((void *)request.calls);
    gx_context_destroy(context);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
