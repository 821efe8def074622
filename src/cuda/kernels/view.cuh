#pragma once

#include "common.cuh"

// One matrix of the batch, seen from the corner of a tile.
template <class Element> struct View {
    Element *corner;

    template <class Index>
    DEVICE void move_to(const gxi_kernel_gemm &g, const gxi_kernel_matrix &matrix, Index batch,
                        s64 row, s64 col) {
        const s64 offset = batch_offset(g.batch, matrix.batch_stride, batch);
        corner = POINTER_ARRAYS && matrix.indirect ? ((Element *const *)matrix.data)[offset]
                                                   : (Element *)matrix.data + offset;
        corner += row * matrix.row_stride + col * matrix.col_stride;
    }

    template <class Row, class Col>
    DEVICE Element *at(const gxi_kernel_matrix &matrix, Row row, Col col) const {
        return corner + (row * matrix.row_stride + col * matrix.col_stride);
    }
};
