/* The contexts that tests run on: each device present, under each cap that changes its table. */
#ifndef SUPPORT_TARGETS_H
#define SUPPORT_TARGETS_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

#define MAX_TARGETS 48

typedef struct target {
    char label[64]; /* such as "cpu/avx512vnni/3-thread" or "cuda:0/sm_90" */
    gx_context *context;
    int fuller; /* for a CPU under a cap, how many targets before it have the same threads */
} target;

typedef struct target_list {
    int count;
    target targets[MAX_TARGETS];
} target_list;

/* Appends the targets of one kind of device, or none if the machine has no such device. Each CPU
 * table comes once for each of the `thread_counts`, a list that ends in 0. */
void targets_open(target_list *list, gx_device device, const int *thread_counts);
void targets_close(target_list *list);

/* Whether one of those has this algorithm too, of GEMM or of pooling. */
bool repeats_row(const target *on, const char *name);

/* Says whether the algorithm passed, and prints why if it did not. NULL names the default. */
typedef bool (*algorithm_check)(const target *on, const char *algorithm, const void *closure);

/* Checks each target's default, and each algorithm that it does not repeat. A GPU's are checked on
 * several threads, since each must compile, so `check` cannot use cmocka's assertions. */
int count_failures(const target_list *list, algorithm_check check, const void *closure);

/* `count` drawn cases, divided by GEMMEX_TEST_THINNING, for runs under slow tools. */
int thinned(int count);

/* A fixed number of CPU threads, for tests that do not vary it. */
extern const int two_threads[];

#endif
