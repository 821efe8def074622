#include "commands.h"
#include "common/util.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: gemmex COMMAND [options]\n"
    "Exact batched GEMM on CPUs and NVIDIA GPUs.\n"
    "\n"
    "  info       list the devices and their algorithms\n"
    "  gemm       multiply two arrays, from .npy or text files\n"
    "  explain    say whether a product is right, and if not, why\n"
    "  profile    verify and time every algorithm on a problem\n"
    "  tune       write the fastest algorithms for a list of calls to a file\n"
    "  ck         profile, with the arguments of Composable Kernel's profiler\n"
    "\n"
    "  --help     this text; after a command, that command's options\n"
    "  --version  the library's version\n";

static int version_command(int argc, char **argv) {
    (void)argc, (void)argv;
    printf("gemmex %s\n", gx_version());
    return EXIT_SUCCESS;
}

static int dispatch(int argc, char **argv) {
    static const command commands[] = {{"info", info_command},        {"gemm", gemm_command},
                                       {"explain", explain_command},  {"profile", profile_command},
                                       {"tune", tune_command},        {"ck", ck_command},
                                       {"--version", version_command}};
    const char *name = argv[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        exit_with_usage(usage, true);
    argv[0] = program_invocation_short_name; /* getopt starts its messages with this */
    return commands[FIND_NAME("a command", name, commands)].run(argc, argv);
}

int main(int argc, char **argv) {
    if (argc < 2)
        exit_with_usage(usage, false);
    const int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        fatal(EXIT_FAILURE, "cannot write to standard output: %s", strerror(errno));
    return status;
}
