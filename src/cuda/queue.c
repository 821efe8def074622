#include "cuda/queue.h"

#include "core/arithmetic.h"
#include "core/status.h"
#include "cuda/kernels/params.h"

#include <stdlib.h>
#include <string.h>

/* The launches of one kernel. Its part of the table is `ends`, padded, and then `parameters`. */
struct gxi_cuda_merged {
    gxi_cuda_merged *next;
    const gxi_cuda_kernel *kernel;
    int64_t count, capacity, blocks;
    size_t stride;
    unsigned *ends;
    char *parameters;
};

static size_t padded(size_t bytes) {
    return (size_t)gxi_round_up((int64_t)bytes, GXI_MEMBER_ALIGNMENT);
}

static size_t ends_bytes(int64_t count) {
    return padded((size_t)count * sizeof(unsigned));
}

/* A new one goes right after the member's latest, ahead of those that its later launches may join.
 */
static gxi_cuda_merged *find_place(gxi_cuda_group *group, const gxi_cuda_kernel *kernel,
                                   int64_t blocks, size_t bytes) {
    gxi_cuda_merged **link = group->latest ? &group->latest->next : &group->first;
    for (gxi_cuda_merged *merged = *link; merged; merged = merged->next)
        if (merged->kernel == kernel && merged->blocks + blocks <= INT32_MAX)
            return merged;
    gxi_cuda_merged *added = malloc(sizeof *added);
    if (added) {
        *added = (gxi_cuda_merged){.next = *link, .kernel = kernel, .stride = padded(bytes)};
        *link = added;
    }
    return added;
}

static bool make_room(gxi_cuda_merged *merged) {
    if (merged->count < merged->capacity)
        return true;
    const int64_t capacity = gxi_max(2 * merged->capacity, 16);
    unsigned *ends = realloc(merged->ends, ends_bytes(capacity));
    if (ends)
        merged->ends = ends;
    char *parameters = realloc(merged->parameters, (size_t)capacity * merged->stride);
    if (parameters)
        merged->parameters = parameters;
    if (ends && parameters)
        merged->capacity = capacity;
    return ends && parameters;
}

gx_status gxi_cuda_enqueue(gxi_cuda_queue queue, const gxi_cuda_kernel *kernel, int64_t blocks,
                           const void *parameters, size_t bytes) {
    if (!queue.group)
        return gxi_cuda_launch(kernel, blocks, queue.stream, parameters);
    gxi_cuda_merged *merged = find_place(queue.group, kernel, blocks, bytes);
    if (!merged || !make_room(merged))
        return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY, "no host memory for a group's launches");
    merged->blocks += blocks;
    merged->ends[merged->count] = (unsigned)merged->blocks;
    memcpy(merged->parameters + (size_t)merged->count++ * merged->stride, parameters, bytes);
    queue.group->latest = merged;
    return GX_OK;
}

static size_t bytes_of(const gxi_cuda_merged *merged) {
    return ends_bytes(merged->count) + (size_t)merged->count * merged->stride;
}

static bool is_long(const gxi_cuda_merged *merged) {
    return bytes_of(merged) > GXI_UPLOAD_BYTES;
}

size_t gxi_cuda_group_table_bytes(const gxi_cuda_group *group) {
    size_t bytes = 0;
    for (const gxi_cuda_merged *merged = group->first; merged; merged = merged->next)
        bytes += is_long(merged) ? bytes_of(merged) : 0;
    return bytes;
}

/* Sends bytes to consecutive addresses, a kernel's worth at a time. */
typedef struct uploader {
    gxi_kernel_upload job;
    const gxi_cuda_kernel *kernel;
    gx_stream stream;
} uploader;

static gx_status flush(uploader *self) {
    gxi_kernel_upload *job = &self->job;
    GXI_TRY(gxi_cuda_launch(self->kernel, gxi_ceil_div(job->count / 16, GXI_UPLOAD_THREADS),
                            self->stream, job));
    job->to = (char *)job->to + job->count;
    job->count = 0;
    return GX_OK;
}

static gx_status append(uploader *self, const void *data, size_t bytes) {
    gxi_kernel_upload *job = &self->job;
    for (size_t done = 0; done < bytes;) {
        if (job->count == GXI_UPLOAD_BYTES)
            GXI_TRY(flush(self));
        const size_t part = (size_t)gxi_min((int64_t)(bytes - done), GXI_UPLOAD_BYTES - job->count);
        memcpy(job->bytes + job->count, (const char *)data + done, part);
        job->count += (unsigned)part;
        done += part;
    }
    return GX_OK;
}

static gx_status upload(gxi_cuda_device *device, const gxi_cuda_group *group, void *table,
                        gx_stream stream) {
    uploader self = {.job.to = table, .stream = stream};
    const gxi_kernel_source source = gxi_cuda_source(device, "upload", GXI_UPLOAD_THREADS);
    GXI_TRY(gxi_cuda_load_kernel(device, &source, &self.kernel));
    for (const gxi_cuda_merged *merged = group->first; merged; merged = merged->next) {
        if (!is_long(merged))
            continue;
        GXI_TRY(append(&self, merged->ends, ends_bytes(merged->count)));
        GXI_TRY(append(&self, merged->parameters, (size_t)merged->count * merged->stride));
    }
    return flush(&self);
}

gx_status gxi_cuda_launch_group(gxi_cuda_device *device, const gxi_cuda_group *group, char *table,
                                gx_stream stream) {
    if (table)
        GXI_TRY(upload(device, group, table, stream));
    gxi_kernel_members members;
    for (const gxi_cuda_merged *merged = group->first; merged; merged = merged->next) {
        members.count = (unsigned)merged->count;
        members.long_table = is_long(merged) ? (const unsigned char *)table : NULL;
        if (is_long(merged)) {
            table += bytes_of(merged);
        } else {
            memcpy(members.short_table, merged->ends, ends_bytes(merged->count));
            memcpy(members.short_table + ends_bytes(merged->count), merged->parameters,
                   (size_t)merged->count * merged->stride);
        }
        GXI_TRY(gxi_cuda_launch(merged->kernel, merged->blocks, stream, &members));
    }
    return GX_OK;
}

void gxi_cuda_free_group(gxi_cuda_group *group) {
    while (group->first) {
        gxi_cuda_merged *merged = group->first;
        group->first = merged->next;
        free(merged->ends);
        free(merged->parameters);
        free(merged);
    }
}
