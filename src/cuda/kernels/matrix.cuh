#pragma once
#include "common.cuh"

DEVICE u32 misalignment(const u8 *address) {
    return (u32)(u64)address % 16;
}

// One matrix of a factor. An array of addresses may be read only once earlier kernels are done.
template <bool MAY_BE_INDIRECT> struct Matrix {
    const gxi_kernel_lines &lines;
    s64 offset = 0; // from lines.data

    DEVICE bool is_indirect() const {
        return MAY_BE_INDIRECT && lines.indirect;
    }
    template <class Index> DEVICE void move_to(const gxi_kernel_batch &batch, Index index) {
        offset = batch_offset(batch, lines.batch_stride, index);
        if (is_indirect())
            offset = (s64)lines.pointers[offset] - (s64)lines.pointers;
    }
    DEVICE const u8 *data() const {
        return lines.data + offset;
    }
    DEVICE const u8 *begin() const {
        return lines.begin + (is_indirect() ? offset : 0);
    }
    DEVICE const u8 *end() const {
        return lines.end + (is_indirect() ? offset : 0);
    }
    DEVICE bool is_aligned() const {
        return lines.aligned && (!is_indirect() || misalignment(data()) == 0);
    }
};
