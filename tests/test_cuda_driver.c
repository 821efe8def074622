/* src/cuda/driver.h restates part of cuda.h. Where the toolkit is installed, the two must agree. */
#include "cuda/driver.h"
#include "cuda/kernels/params.h"
#include "cuda/nvrtc.h"
#include "support/testing.h"

#include <dlfcn.h>

#ifdef HAVE_CUDA_H
#include <cuda.h>

/* Its second version came with CUDA 12.8, and gemmex runs on drivers before that. */
#undef cuEventElapsedTime

#define CHECK_CONSTANT(name, value) assert_int_equal(name, value);
/* cuda.h defines each function's name as that of its current version. */
#define QUOTED(name) #name
#define CHECK_SYMBOL(name, version, ...) assert_string_equal(QUOTED(name), #name #version);
#define CHECK_FIELD(ours, our_field, theirs, their_field)                                          \
    assert_int_equal(offsetof(ours, our_field), offsetof(theirs, their_field))

static void declarations_agree_with_cuda_h(NO_STATE) {
    GXI_CU_CONSTANTS(CHECK_CONSTANT)
    GXI_CU_FUNCTIONS(CHECK_SYMBOL)
    assert_int_equal(sizeof(gxi_tensor_map), sizeof(CUtensorMap));
    assert_int_equal(sizeof(gxi_cu_launch_attribute), sizeof(CUlaunchAttribute));
    CHECK_FIELD(gxi_cu_launch_attribute, value, CUlaunchAttribute, value);
    assert_int_equal(sizeof(gxi_cu_launch_config), sizeof(CUlaunchConfig));
    CHECK_FIELD(gxi_cu_launch_config, block, CUlaunchConfig, blockDimX);
    CHECK_FIELD(gxi_cu_launch_config, shared_bytes, CUlaunchConfig, sharedMemBytes);
    CHECK_FIELD(gxi_cu_launch_config, stream, CUlaunchConfig, hStream);
    CHECK_FIELD(gxi_cu_launch_config, attributes, CUlaunchConfig, attrs);
    CHECK_FIELD(gxi_cu_launch_config, attribute_count, CUlaunchConfig, numAttrs);
    assert_int_equal(sizeof(gxi_cu_pool_properties), sizeof(CUmemPoolProps));
    CHECK_FIELD(gxi_cu_pool_properties, location_type, CUmemPoolProps, location.type);
    CHECK_FIELD(gxi_cu_pool_properties, location_id, CUmemPoolProps, location.id);
}
#else
static void declarations_agree_with_cuda_h(NO_STATE) {
    skip();
}
#endif

static void with_no_nvrtc_the_error_says_what_to_install(NO_STATE) {
    if (dlopen("libnvrtc.so.12", RTLD_LAZY) ||
        dlopen("/usr/local/cuda/lib64/libnvrtc.so.12", RTLD_LAZY))
        skip();
    gxi_nvrtc nvrtc;
    assert_fails(gxi_nvrtc_open(12, &nvrtc), GX_ERROR_NO_DEVICE,
                 "pip install nvidia-cuda-nvrtc-cu12");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declarations_agree_with_cuda_h),
        cmocka_unit_test(with_no_nvrtc_the_error_says_what_to_install)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
