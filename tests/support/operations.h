/* One call of each kind that takes threads or memory from a CPU context, on fixed data. */
#ifndef SUPPORT_OPERATIONS_H
#define SUPPORT_OPERATIONS_H

#include <gemmex/gemmex.h>

enum { OPERATION_COUNT = 10, OUTPUT_BYTES = 1 << 20 };

typedef struct operation_output {
    _Alignas(64) unsigned char bytes[OUTPUT_BYTES];
} operation_output;

const char *operation_name(int index);

/* It leaves no object behind, even if it fails, and takes no memory but the context's. */
gx_status run_operation(int index, gx_context *context, operation_output *output);

/* Asserts that a context with so many threads and no hooks gives the same bytes. */
void assert_usual_output(int index, int threads, const operation_output *output);

#endif
