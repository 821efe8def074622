#include "vectors.h"

#include "common/util.h"

static void insert_unit_axis(gx_tensor *tensor, int position) {
    if (tensor->rank == GX_MAX_RANK)
        fatal(EXIT_BAD_INPUT, "C has more dimensions than the product");
    for (int axis = tensor->rank++; axis > position; axis--) {
        tensor->shape[axis] = tensor->shape[axis - 1];
        tensor->strides[axis] = tensor->strides[axis - 1];
    }
    tensor->shape[position] = 1;
    tensor->strides[position] = 0;
}

vector_factors promote_vectors(gx_tensor *a, gx_tensor *b) {
    if (a->rank == 0 || b->rank == 0)
        fatal(EXIT_BAD_INPUT, "%s is a scalar; it needs at least one dimension",
              a->rank ? "B" : "A");
    const vector_factors vectors = {a->rank == 1, b->rank == 1};
    if (vectors.a)
        insert_unit_axis(a, 0);
    if (vectors.b)
        insert_unit_axis(b, 1);
    return vectors;
}

void add_vector_axes(vector_factors vectors, gx_tensor *c) {
    if (vectors.b || c->rank == 0)
        insert_unit_axis(c, c->rank);
    if (vectors.a)
        insert_unit_axis(c, c->rank - 1);
}

gx_tensor without_vector_axes(vector_factors vectors, gx_tensor d) {
    if (vectors.a)
        d.shape[d.rank - 2] = d.shape[d.rank - 1];
    d.rank -= vectors.a + vectors.b;
    return d;
}
