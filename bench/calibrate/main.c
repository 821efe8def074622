/* Fits the GPU's cost model to timings. Unlike the benchmark, it reaches into the library. */
#include "common/util.h"
#include "steps.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: gemmex_calibrate time TYPES COUNT SEED [EPILOGUE] > FILE\n"
    "         times every way to run COUNT drawn problems, or the benchmark's list if COUNT is 0\n"
    "       gemmex_calibrate fit FILE...\n"
    "         prints a new src/cuda/cost_weights.c\n"
    "       gemmex_calibrate check FILE...\n"
    "         compares the model's choices with the fastest\n";

#define MAX_PROBLEMS 4096
#define NOTABLE_LOSS 1.1

static int read_files(char **paths, timed_problem *problems) {
    int count = 0;
    for (; *paths; paths++) {
        FILE *file = fopen(*paths, "r");
        if (!file)
            fatal(EXIT_BAD_INPUT, "%s: %s", *paths, strerror(errno));
        while (read_timings(file, &problems[count]))
            if (++count == MAX_PROBLEMS)
                fatal(EXIT_BAD_INPUT, "the files hold %d problems or more", MAX_PROBLEMS);
        fclose(file);
    }
    return count;
}

static void print_way(const char *role, const timed_way *way) {
    printf("  %s %s%s / %" PRId64 "%s: %.1f us", role, way->algorithm->info.name,
           way->way.transposed ? " turned" : "", way->way.splits,
           way->way.in_launch ? " in its launch" : "", 1e6 * way->seconds);
}

static void check(const timed_problem *problems, int count) {
    double log_sum = 0, worst = 1;
    for (const timed_problem *timed = problems; timed < problems + count; timed++) {
        double estimates[MAX_TIMED_WAYS];
        estimate_ways(timed, &gxi_cuda_hopper_weights, estimates);
        int chosen = 0, fastest = 0;
        for (int i = 1; i < timed->count; i++) {
            chosen = estimates[i] < estimates[chosen] ? i : chosen;
            fastest = timed->ways[i].seconds < timed->ways[fastest].seconds ? i : fastest;
        }
        const double loss = timed->ways[chosen].seconds / timed->ways[fastest].seconds;
        log_sum += log(loss);
        worst = fmax(worst, loss);
        if (loss < NOTABLE_LOSS)
            continue;
        const gemm_spec *spec = &timed->spec;
        printf("%.2fx %s %" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 " %s %s", loss,
               spec->types.name, spec->batch, spec->m, spec->n, spec->k, spec->layout.name,
               spec->epilogue.name);
        print_way("chosen", &timed->ways[chosen]);
        print_way("fastest", &timed->ways[fastest]);
        printf("\n");
    }
    printf(
        "%d problems: the choice takes %.3fx the fastest in geometric mean, and %.2fx at worst\n",
        count, exp(log_sum / count), worst);
}

#define PRINT(name) printf("    ." #name " = %.4g,\n", weights.name);
#define PRINT_FOR_FAMILIES(name)                                                                   \
    PRINT(wgmma.name) PRINT(mma.name) PRINT(gather.name) PRINT(direct.name)

static void fit(const timed_problem *problems, int count) {
    gxi_cuda_weights weights = gxi_cuda_hopper_weights;
    fit_weights(problems, count, &weights);
    printf("/* Written by `gemmex_calibrate fit`: see docs/gpu.md. */\n"
           "#include \"cuda/cost_weights.h\"\n\n"
           "const gxi_cuda_weights gxi_cuda_hopper_weights = {\n");
    GXI_CUDA_FAMILY_WEIGHTS(PRINT_FOR_FAMILIES)
    GXI_CUDA_KERNEL_WEIGHTS(PRINT)
    printf("};\n");
}

int main(int argc, char **argv) {
    if ((argc == 5 || argc == 6) && strcmp(argv[1], "time") == 0) {
        const gemm_type_list types = gemm_type_list_parse(argv[2]);
        const gemm_epilogue epilogue =
            argc == 6 ? gemm_epilogue_parse(argv[5]) : (gemm_epilogue){0};
        time_problems(&types, &epilogue, (int)parse_integer("COUNT", argv[3], 0, SHRT_MAX),
                      (uint64_t)parse_integer("SEED", argv[4], 0, INT64_MAX), stdout);
        return EXIT_SUCCESS;
    }
    const bool fits = argc > 2 && strcmp(argv[1], "fit") == 0;
    if (!fits && (argc <= 2 || strcmp(argv[1], "check") != 0))
        exit_with_usage(usage, argc == 2 && strcmp(argv[1], "--help") == 0);
    timed_problem *problems = allocate_or_exit(MAX_PROBLEMS * sizeof *problems);
    (fits ? fit : check)(problems, read_files(argv + 2, problems));
    free(problems);
    return EXIT_SUCCESS;
}
