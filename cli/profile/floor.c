#include "profile/floor.h"

#include "common/cpu_limits.h"
#include "common/gemm_types.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

/* No cache is as large, so a larger buffer would only take longer to measure. */
#define LARGEST_FOOTPRINT (INT64_C(1) << 29)

/* Dense operations in one cycle of one multiprocessor. Hopper doubles all of Ampere's, has fp8, and
 * takes f32 as six products of bf16. */
static double gpu_operations(const char *isa, gx_dtype dtype, gx_math math) {
    static const double ampere[DTYPE_COUNT] = {
        [GX_I8] = 4096,   [GX_U8] = 4096, [GX_E4M3] = 2048, [GX_E5M2] = 2048, [GX_F16] = 2048,
        [GX_BF16] = 2048, [GX_F32] = 128, [GX_F64] = 128,   [GX_C64] = 128,   [GX_C128] = 128};
    const int generation = strcmp(isa, "sm_80") == 0 ? 1 : strcmp(isa, "sm_90") == 0 ? 2 : 0;
    const bool has_f32_parts = dtype == GX_F32 || dtype == GX_C64;
    if (has_f32_parts && math == GX_MATH_TF32)
        return generation * ampere[GX_BF16] / 2;
    if (has_f32_parts && math == GX_MATH_DEFAULT && generation == 2)
        return generation * ampere[GX_BF16] / 6;
    return generation * ampere[gx_dtype_size(dtype) == 1 && generation == 2 ? GX_I8 : dtype];
}

static double peak_of(const gx_device_info *device, const gx_gemm_desc *product) {
    static double cpu_peaks[DTYPE_COUNT];
    if (device->device != GX_CPU)
        return gpu_operations(device->isa, product->a->dtype, product->math) * device->processors *
               device->cycles_per_second;
    if (cpu_peaks[GX_F32] == 0)
        measure_cpu_peaks(cpu_peaks, device);
    return cpu_peaks[product->a->dtype];
}

double floor_of(const subject *problem) {
    const gx_device_info *device = gx_context_info(problem->context);
    const double peak = problem->operations > 0 ? peak_of(device, &problem->call.gemm) : 0;
    const int64_t footprint = min64(max64((int64_t)problem->bytes, 1 << 14), LARGEST_FOOTPRINT);
    const double bandwidth = device->device == GX_CPU
                                 ? measure_cpu_bandwidth(footprint, device->processors)
                                 : device->bytes_per_second;
    return fmax(peak > 0 ? problem->operations / peak : 0, problem->bytes / bandwidth);
}
