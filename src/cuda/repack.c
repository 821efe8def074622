#include "cuda/repack.h"

#include "core/arithmetic.h"
#include "core/status.h"

/* Padding to whole cache lines makes TMA faster, but it counts against the scratch limit. */
#define MAX_PADDING_BYTES (8 << 20)
/* Enough to keep the memory busy, and few enough to leave at once if nothing is misaligned. */
#define SKIPPING_BLOCKS 256
#define MOST_WIDENING 3

int64_t gxi_cuda_repack_pitch(int64_t lines, int64_t length) {
    const int64_t padded = gxi_round_up(length, 128), padding = padded - length;
    const bool affordable = padding <= length / 4 && padding * lines <= MAX_PADDING_BYTES;
    return affordable ? padded : gxi_round_up(length, 16);
}

gxi_kernel_source gxi_cuda_repack_source(const gxi_cuda_device *device, bool pointers, bool words) {
    gxi_kernel_source source = gxi_cuda_source(device, "repack", GXI_REPACK_THREADS);
    gxi_kernel_option(&source, "-DPOINTER_ARRAYS=%d -DWORDS=%d", pointers, words);
    return source;
}

gxi_kernel_source gxi_cuda_line_sums_source(const gxi_cuda_device *device) {
    return gxi_cuda_source(device, "line_sums", GXI_LINE_SUMS_THREADS);
}

gxi_cuda_factor gxi_cuda_repacked(const gxi_cuda_factor *factor, bool transpose) {
    const gxi_kernel_lines *from = &factor->lines;
    gxi_cuda_factor copy = {
        .k_major = factor->k_major != transpose,
        .lines = {.count = transpose ? from->length / from->element_bytes : from->count,
                  .length = transpose ? from->count * from->element_bytes : from->length,
                  .step = 1,
                  .aligned = true,
                  .element_bytes = from->element_bytes},
        .distinct = factor->distinct};
    gxi_kernel_lines *lines = &copy.lines;
    lines->line_stride = gxi_cuda_repack_pitch(copy.distinct.count * lines->count, lines->length);
    gxi_cuda_dense_strides(&copy.distinct, lines->count * lines->line_stride, lines->batch_stride);
    return copy;
}

int64_t gxi_cuda_repack_bytes(const gxi_cuda_factor *factor, bool transpose) {
    const gxi_kernel_lines copy = gxi_cuda_repacked(factor, transpose).lines;
    return factor->distinct.count * copy.count * copy.line_stride;
}

/* Memory is fastest in long runs, but threads past the end of a line are idle. */
static int widening_for(int64_t length) {
    int widening = MOST_WIDENING;
    while (widening > 0 && gxi_round_up(length, GXI_REPACK_TILE << widening) > length + length / 7)
        widening--;
    return widening;
}

static gxi_kernel_repack describe_copy(const gxi_cuda_factor *factor, int transposed_bytes,
                                       void *to, int64_t pitch) {
    const int widening = transposed_bytes ? 0 : widening_for(factor->lines.length);
    gxi_kernel_repack job = {
        .from = factor->lines,
        .batch = factor->distinct,
        .to = to,
        .pitch = pitch,
        .transposed_bytes = transposed_bytes,
        .widening = widening,
        .tiles_across = (unsigned)gxi_ceil_div(factor->lines.length, GXI_REPACK_TILE << widening),
        .tiles_down = (unsigned)gxi_ceil_div(factor->lines.count, GXI_REPACK_TILE >> widening),
    };
    job.blocks = job.tiles = job.tiles_across * job.tiles_down * (unsigned)factor->distinct.count;
    job.from.warmed_bytes = gxi_cuda_warmed_bytes(factor, gxi_max(job.blocks, 1));
    return job;
}

gxi_kernel_repack gxi_cuda_repack(gxi_cuda_factor *factor, bool transpose, void *to) {
    gxi_cuda_factor copy = gxi_cuda_repacked(factor, transpose);
    const gxi_kernel_repack job = describe_copy(factor, transpose ? factor->lines.element_bytes : 0,
                                                to, copy.lines.line_stride);
    copy.lines.data = copy.lines.begin = to;
    copy.lines.end = copy.lines.begin + gxi_cuda_repack_bytes(factor, transpose);
    *factor = copy;
    return job;
}

void gxi_cuda_skip_aligned(gxi_kernel_repack *job) {
    job->skips_aligned = true;
    job->blocks = (unsigned)gxi_min(job->tiles, SKIPPING_BLOCKS);
}

gxi_kernel_line_sums gxi_cuda_line_sums(const gxi_cuda_factor *factor, gx_dtype dtype,
                                        int64_t splits, int64_t split_k, void *to) {
    const int64_t per_matrix = factor->lines.count * splits;
    return (gxi_kernel_line_sums){
        .from = factor->lines,
        .batch = factor->distinct,
        .to = to,
        .split_k = split_k,
        .splits = (unsigned)splits,
        .blocks =
            (unsigned)gxi_ceil_div(factor->distinct.count * per_matrix, GXI_LINE_SUMS_THREADS / 32),
        .is_signed = dtype == GX_I8,
    };
}

gx_status gxi_cuda_copy_alone(gxi_cuda_device *device, const char *name,
                              const gxi_cuda_factor *factor, int transposed_bytes, void *to,
                              int64_t pitch, gx_stream stream) {
    const gxi_kernel_source source =
        gxi_cuda_repack_source(device, factor->lines.indirect, transposed_bytes == 4);
    const gxi_cuda_kernel *kernel;
    GXI_TRY(gxi_cuda_load_kernel(device, &source, &kernel));
    if (!to)
        return GX_OK;
    GXI_TRY(gxi_cuda_check_address(device, name, factor->lines.data, stream));
    GXI_TRY(gxi_cuda_check_address(device, "workspace", to, stream));
    const gxi_kernel_repack jobs[2] = {describe_copy(factor, transposed_bytes, to, pitch)};
    return gxi_cuda_launch(kernel, jobs[0].blocks, stream, jobs);
}

gx_status gxi_cuda_transpose_words(gxi_cuda_device *device, const gxi_gemm_problem *problem,
                                   const void *from, void *to, int64_t pitch, gx_stream stream) {
    const gxi_cuda_factor factor = gxi_cuda_factor_of(problem, GXI_B, from);
    return gxi_cuda_copy_alone(device, "the int8x4 factor", &factor, 4, to, pitch, stream);
}
