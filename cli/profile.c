/* gemmex profile: finds the operation, which has options of its own. */
#include "commands.h"
#include "common/util.h"

#include <string.h>

static const char usage[] = "usage: gemmex profile gemm|pool [options]\n"
                            "Verifies and times every algorithm on one problem.\n"
                            "  gemm    a batched product, with an epilogue if asked\n"
                            "  pool    max pooling, forward and backward\n"
                            "After either, --help lists its options.\n";

int profile_command(int argc, char **argv) {
    const char *operation = argc > 1 ? argv[1] : "";
    if (strcmp(operation, "--help") == 0 || strcmp(operation, "-h") == 0)
        exit_with_usage(usage, true);
    const bool pools = strcmp(operation, "pool") == 0;
    if (!pools && strcmp(operation, "gemm") != 0)
        fatal(EXIT_BAD_INPUT, "profile needs an operation first: gemm or pool");
    argv[1] = argv[0];
    return (pools ? profile_pool_command : profile_gemm_command)(argc - 1, argv + 1);
}
