/* gemmex profile: finds the operation, which has options of its own. */
#include "commands.h"
#include "common/util.h"

#include <string.h>

static const char usage[] = "usage: gemmex profile gemm|pool|calls [options]\n"
                            "Verifies and times every algorithm on a problem.\n"
                            "  gemm    a batched product, with an epilogue if asked\n"
                            "  pool    max pooling, forward and backward\n"
                            "  calls   any operation, from lines such as GEMMEX_LOG prints\n"
                            "After any of them, --help lists its options.\n"
                            "example: gemmex profile gemm -m 512 -n 768 -k 768 --type f16\n";

int profile_command(int argc, char **argv) {
    const char *operation = argc > 1 ? argv[1] : "";
    if (strcmp(operation, "--help") == 0 || strcmp(operation, "-h") == 0)
        exit_with_usage(usage, true);
    static const command operations[] = {{"gemm", profile_gemm_command},
                                         {"pool", profile_pool_command},
                                         {"calls", profile_calls_command}};
    if (argc < 2 || operation[0] == '-')
        fatal(EXIT_BAD_INPUT, "profile needs an operation first: gemm, pool or calls");
    argv[1] = argv[0];
    return operations[FIND_NAME("an operation", operation, operations)].run(argc - 1, argv + 1);
}
