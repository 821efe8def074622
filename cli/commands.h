/* The subcommands. Each takes the arguments from its own name on, and returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

typedef struct command {
    const char *name;
    int (*run)(int argc, char **argv);
} command;

int info_command(int argc, char **argv);
int gemm_command(int argc, char **argv);
int explain_command(int argc, char **argv);
int tune_command(int argc, char **argv);
int ck_command(int argc, char **argv);
int profile_command(int argc, char **argv);
int profile_gemm_command(int argc, char **argv);
int profile_pool_command(int argc, char **argv);
int profile_calls_command(int argc, char **argv);

#endif
