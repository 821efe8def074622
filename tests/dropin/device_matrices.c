#include "device_matrices.h"

#include "cuda/runtime.h"

const void *device_matrices(const nv_call *call, const void *first, size_t matrix_bytes) {
    if (call->entry != NV_BATCHED_EX)
        return first;
    const size_t bytes = (size_t)call->batch * sizeof(void *);
    const char **addresses = (const char **)allocate_or_exit(bytes);
    for (int i = 0; i < call->batch; i++)
        addresses[i] = (const char *)first + i * matrix_bytes;
    void *on_device;
    REQUIRE_CUDA(cudaMalloc(&on_device, bytes));
    REQUIRE_CUDA(cudaMemcpy(on_device, (const void *)addresses, bytes, cudaMemcpyHostToDevice));
    REQUIRE_CUDA(cudaStreamSynchronize(NULL));
    free((void *)addresses);
    return on_device;
}
