#include "commands.h"
#include "common/util.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "usage: gemmex COMMAND [options]\n"
                            "Exact batched GEMM on CPUs and NVIDIA GPUs.\n"
                            "\n"
                            "  info       list the devices and their algorithms\n"
                            "  gemm       multiply two .npy arrays\n"
                            "  profile    verify and time every algorithm on one problem\n"
                            "\n"
                            "  --help     this text; after a command, that command's options\n"
                            "  --version  the library's version\n";

static int version_command(int argc, char **argv) {
    (void)argc, (void)argv;
    printf("gemmex %s\n", gx_version());
    return EXIT_SUCCESS;
}

static int dispatch(int argc, char **argv) {
    static const struct {
        const char *name;
        int (*run)(int argc, char **argv);
    } commands[] = {{"info", info_command},
                    {"gemm", gemm_command},
                    {"profile", profile_command},
                    {"--version", version_command}};
    const char *name = argv[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        exit_with_usage(usage, true);
    argv[0] = program_invocation_short_name; /* getopt starts its messages with this */
    for (int i = 0; i < COUNT(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(argc, argv);
    fatal(EXIT_BAD_INPUT, "'%s' is not a command; the commands are info, gemm and profile", name);
}

int main(int argc, char **argv) {
    if (argc < 2)
        exit_with_usage(usage, false);
    const int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        fatal(EXIT_FAILURE, "cannot write to standard output: %s", strerror(errno));
    return status;
}
