/* The arguments of Composable Kernel's profiler, as calls. Failures exit. */
#ifndef CLI_PROFILE_CK_CALLS_H
#define CLI_PROFILE_CK_CALLS_H

#include "profile/replay.h"

typedef struct ck_arguments {
    char **next, **end;
} ck_arguments;

typedef struct ck_request {
    replay_manner manner;
    bool prints_operands;
    int count; /* more than one make a group */
    gx_call **calls;
} ck_request;

/* The next argument. */
const char *ck_text(ck_arguments *given, const char *name);
int64_t ck_integer(ck_arguments *given, const char *name, int64_t low, int64_t high);
/* Reads verify, init, log and time. */
void ck_read_manner(ck_arguments *given, ck_request *request);
void ck_add_call(ck_request *request, const gx_call *call);

/* Each is for the operation of that index among those of its kind. */
void ck_read_gemm(int operation, ck_arguments *given, ck_request *request);
void ck_read_pool(int operation, ck_arguments *given, ck_request *request);

typedef enum ck_gemm_operation {
    CK_GEMM,
    CK_BATCHED,
    CK_GROUPED,
    CK_MULTIPLY_ADD,
    CK_ADD_MULTIPLY,
    CK_FASTGELU,
    CK_ADD_RELU,
    CK_LAYERNORM,
    CK_BLOCKSCALE
} ck_gemm_operation;
typedef enum ck_pool_operation { CK_FORWARD_2D, CK_BACKWARD_2D, CK_BACKWARD_3D } ck_pool_operation;

#endif
