/* The dtypes of a GEMM, as command lines name them. */
#ifndef COMMON_GEMM_TYPES_H
#define COMMON_GEMM_TYPES_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

#define DTYPE_COUNT (GX_C128 + 1)
#define MAX_GEMM_TYPES 128

/* A name is one dtype for both factors, as in "f16", or A's and then B's, as in "u8i8". D's follows
 * a colon, as in "f16:f32", unless it is the usual one. "tf32" and "ctf32" are f32 and c64 under
 * GX_MATH_TF32. */
typedef struct gemm_types {
    char name[32];
    gx_dtype a, b, d;
    gx_math math;
} gemm_types;

typedef struct gemm_type_list {
    int count;
    gemm_types types[MAX_GEMM_TYPES];
} gemm_type_list;

/* i32 for integers, bf16 for fp8, and otherwise A's own. */
gx_dtype usual_output_dtype(gx_dtype a);

gemm_types gemm_types_of(gx_dtype a, gx_dtype b, gx_dtype d);

/* Every combination that the library takes, but for integer sums that are converted, with D's dtype
 * varying fastest and A's slowest. */
gemm_type_list all_gemm_types(void);

/* These exit with the valid names if `text` is not one. A list has commas between its names. */
gx_dtype dtype_parse(const char *option, const char *text);
gemm_types gemm_types_parse(const char *text);
gemm_type_list gemm_type_list_parse(const char *text);

/* Whether the algorithm takes these types in some shape and layout. NULL names the default. */
bool algorithm_takes(gx_context *context, const char *algorithm, const gemm_types *types);

#endif
