/* The subcommands. Each takes the arguments from its own name on, and returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

int info_command(int argc, char **argv);
int gemm_command(int argc, char **argv);
int profile_command(int argc, char **argv);
int profile_gemm_command(int argc, char **argv);
int profile_pool_command(int argc, char **argv);

#endif
