/* As in numpy.matmul, a vector is a matrix of one row (A) or one column (B), which the result
 * loses. Failures exit. */
#ifndef CLI_VECTORS_H
#define CLI_VECTORS_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

typedef struct vector_factors {
    bool a, b;
} vector_factors;

/* Turns vectors among the strided `a` and `b` into matrices. */
vector_factors promote_vectors(gx_tensor *a, gx_tensor *b);

/* Gives a strided C, which broadcasts against the result, the axes that the result loses. */
void add_vector_axes(vector_factors vectors, gx_tensor *c);

/* Takes them from a row-major D. */
gx_tensor without_vector_axes(vector_factors vectors, gx_tensor d);

#endif
