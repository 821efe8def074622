/* The arrays of `gemm` and `explain`, from .npy or text files. Failures exit. */
#ifndef CLI_OPERAND_FILES_H
#define CLI_OPERAND_FILES_H

#include "formats/npy.h"

#include <getopt.h>
#include <stdbool.h>

typedef struct operand_options {
    gx_dtype a_type, b_type;
    int64_t m, n, k; /* 0 if not given */
    bool is_column_major;
    const char *a_zero_point, *b_zero_point; /* a number or a path */
} operand_options;

enum {
    OPTION_TYPE = 256,
    OPTION_A_TYPE,
    OPTION_B_TYPE,
    OPTION_ORDER,
    OPTION_A_ZERO,
    OPTION_B_ZERO
};

/* clang-format off */
#define OPERAND_LETTERS "m:n:k:"
#define OPERAND_OPTIONS                                                                            \
    {"type", required_argument, NULL, OPTION_TYPE},                                                \
    {"a-type", required_argument, NULL, OPTION_A_TYPE},                                            \
    {"b-type", required_argument, NULL, OPTION_B_TYPE},                                            \
    {"order", required_argument, NULL, OPTION_ORDER},                                              \
    {"a-zero-point", required_argument, NULL, OPTION_A_ZERO},                                      \
    {"b-zero-point", required_argument, NULL, OPTION_B_ZERO}
#define OPERAND_USAGE                                                                              \
    "  --type T, --a-type T, --b-type T\n"                                                         \
    "                          such as i8, u8 or f32; default: a .npy file's own, and for text\n"  \
    "                          i8 if it is all integers, else f32\n"                               \
    "  -m M, -n N, -k K        the sizes, which a flat list needs\n"                               \
    "  --order row|column      how a flat list runs; default: row\n"                               \
    "  --a-zero-point N|FILE   an integer, or an array of A's type and shape (..., m, 1)\n"        \
    "  --b-zero-point N|FILE   an integer, or an array of B's type and shape (..., 1, n) or (n,)\n"
/* clang-format on */

/* Says whether the option was one of those. */
bool take_operand_option(operand_options *options, int option);

/* By gemmex's name or NumPy's. */
gx_dtype parse_any_dtype(const char *option, const char *text);

host_array integer_scalar(const char *option, const char *text);

typedef struct factors {
    host_array a, b;
    host_array a_zero_point, b_zero_point; /* of no dtype if absent */
} factors;

factors read_factors(const char *a_path, const char *b_path, const operand_options *options);

/* How far printing may have moved the numbers of a text: 0 for a .npy file. */
typedef struct print_error {
    double relative, absolute;
} print_error;

/* A C or a D, in whose shape a flat list is read. Text becomes `dtype`, and .npy keeps its own. */
host_array read_result(const char *path, const factors *of, const operand_options *options,
                       gx_dtype dtype, print_error *error);

#endif
