/* dropin/cublas restates parts of cublas_api.h and cuda.h, and must agree with them. */
#include "cublas/api.h"
#include "cublas/driver.h"
#include "support/testing.h"

#include <cublas_v2.h>
#include <cuda.h>

#define CHECK_VALUE(name, value) assert_int_equal(name, value);
#define CHECK_TYPE(name, ...)                                                                      \
    assert_true(__builtin_types_compatible_p(__typeof__(name), unsigned(__VA_ARGS__)));

static void constants_agree(NO_STATE) {
    NV_CONSTANTS(CHECK_VALUE)
#if CUBLAS_VERSION >= 120900
    NV_EMULATION_CONSTANTS(CHECK_VALUE)
#endif
    CHECK_VALUE(CU_STREAM_CAPTURE_MODE_RELAXED, NV_CU_STREAM_CAPTURE_MODE_RELAXED)
}

static void functions_agree(NO_STATE) {
    NV_OTHER_GEMMS(CHECK_TYPE)
    NV_QUERIES(CHECK_TYPE)
    NV_DRIVER_FUNCTIONS(CHECK_TYPE)
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(constants_agree),
                                       cmocka_unit_test(functions_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
