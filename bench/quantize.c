#include "quantize.h"

#include "common/number.h"
#include "common/util.h"
#include "timing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALLS = 8, SAMPLES = 7, PERIOD = 1000003, CHECKED_ROWS = 256 };

/* The rows and columns that share a scale; 0 for all. */
static const struct grain {
    const char *name;
    int64_t rows, cols;
} grains[] = {
    {"tensor", 0, 0}, {"row", 1, 0}, {"column", 0, 1}, {"1x128", 1, 128}, {"128x128", 128, 128}};

static const struct {
    const char *name;
    gx_status (*call)(gx_context *, const gx_quantize_desc *, gx_stream);
} operations[] = {[GX_QUANTIZE] = {"quantize", gx_quantize},
                  [GX_DEQUANTIZE] = {"dequantize", gx_dequantize},
                  [GX_QUANTIZE_DYNAMIC] = {"dynamic", gx_quantize_dynamic}};

typedef struct subject {
    gx_context *context;
    gx_quantize_op op;
    gx_tensor x, q, scale;
    gx_quantize_desc desc;
} subject;

static bool run(void *state, const void *set, gx_stream stream) {
    (void)set;
    const subject *self = state;
    return operations[self->op].call(self->context, &self->desc, stream) == GX_OK;
}

static size_t bytes_of(const gx_tensor *tensor) {
    return (size_t)(tensor->shape[0] * tensor->shape[1]) * gx_dtype_size(tensor->dtype);
}

static void draw_x(const subject *self) {
    const size_t bytes = bytes_of(&self->x), size = gx_dtype_size(self->x.dtype);
    char *host = allocate_or_exit(bytes);
    random_source random = {1};
    for (size_t at = 0; at < bytes && at < PERIOD * size; at += size)
        number_store(host + at, self->x.dtype, number_draw(&random, self->x.dtype));
    for (size_t at = PERIOD * size; at < bytes; at += PERIOD * size)
        memcpy(host + at, host, (size_t)min64(PERIOD * (int64_t)size, (int64_t)(bytes - at)));
    require_ok(gx_copy_to_device(self->context, self->x.data, host, bytes));
    free(host);
}

static gx_tensor first_rows(const subject *self, gx_tensor tensor, int64_t rows) {
    const void *device = tensor.data;
    tensor.shape[0] = min64(tensor.shape[0], rows);
    tensor.data = allocate_or_exit(bytes_of(&tensor));
    require_ok(gx_copy_to_host(self->context, tensor.data, device, bytes_of(&tensor)));
    return tensor;
}

/* The first rows, given the scales that the device holds. */
static bool is_right(const subject *self) {
    gx_tensor x = first_rows(self, self->x, CHECKED_ROWS),
              q = first_rows(self, self->q, CHECKED_ROWS);
    const gx_tensor scale =
        first_rows(self, self->scale, CHECKED_ROWS / max64(self->desc.block[0], 1));
    gx_tensor *output = self->op == GX_DEQUANTIZE ? &x : &q;
    void *found = output->data;
    output->data = allocate_or_exit(bytes_of(output));
    gx_quantize_desc desc = self->desc;
    desc.x = &x;
    desc.q = &q;
    desc.scale = &scale;
    require_ok(
        gx_quantize_reference(self->op == GX_DEQUANTIZE ? GX_DEQUANTIZE : GX_QUANTIZE, &desc));
    const bool same = memcmp(found, output->data, bytes_of(output)) == 0;
    free(found);
    free(x.data);
    free(q.data);
    free(scale.data);
    return same;
}

/* Dynamic quantization comes first, and leaves its scales for the others. */
static int time_grain(const bench_device *device, subject *self, const struct grain *grain) {
    static const gx_quantize_op order[] = {GX_QUANTIZE_DYNAMIC, GX_QUANTIZE, GX_DEQUANTIZE};
    self->desc = (gx_quantize_desc){
        .x = &self->x, .q = &self->q, .scale = &self->scale, .block = {grain->rows, grain->cols}};
    for (int dim = 0; dim < 2; dim++) {
        const int64_t block = self->desc.block[dim];
        self->scale.shape[dim] = block ? round_up(self->x.shape[dim], block) / block : 1;
    }
    const double bytes = (double)(bytes_of(&self->x) + bytes_of(&self->q) + bytes_of(&self->scale));
    const double floor = device->floors.launch_seconds + moving_seconds(&device->floors, bytes);
    printf("%-5s %-5s %-8s", gx_dtype_name(self->x.dtype), gx_dtype_name(self->q.dtype),
           grain->name);
    int wrong = 0;
    for (int i = 0; i < COUNT(order); i++) {
        self->op = order[i];
        if (!run(self, NULL, device->stream))
            fatal(EXIT_FAILURE, "%s", gx_last_error());
        const timed_work calls = {run, self, self, 0, 1, CALLS};
        const double seconds = time_alone(device->platform, &calls, SAMPLES, device->stream);
        const bool right = is_right(self);
        wrong += !right;
        printf("  %s %9.1f us %4.0f%%%s", operations[self->op].name, 1e6 * seconds,
               100 * floor / seconds, right ? "" : " WRONG");
    }
    putchar('\n');
    return wrong;
}

int run_quantization(const bench_device *device, int64_t rows, int64_t cols) {
    static const gx_dtype pairs[][2] = {{GX_F16, GX_I8}, {GX_BF16, GX_E4M3}, {GX_F32, GX_I8}};
    subject self = {.context = device->pool.context};
    printf("\nQuantization of %" PRId64 " x %" PRId64
           ": time, and the bytes floor as a share of it\n",
           rows, cols);
    self.x = self.q = self.scale = (gx_tensor){.dtype = GX_F32, .rank = 2, .shape = {rows, cols}};
    gx_tensor *const tensors[] = {&self.x, &self.q, &self.scale};
    for (int i = 0; i < COUNT(tensors); i++)
        require_ok(gx_malloc(self.context, bytes_of(tensors[i]), &tensors[i]->data));
    int wrong = 0;
    for (int pair = 0; pair < COUNT(pairs); pair++) {
        self.x.dtype = pairs[pair][0];
        self.q.dtype = pairs[pair][1];
        draw_x(&self);
        for (int i = 0; i < COUNT(grains); i++)
            wrong += time_grain(device, &self, &grains[i]);
    }
    for (int i = 0; i < COUNT(tensors); i++)
        gx_free(self.context, tensors[i]->data);

    return wrong;
}
