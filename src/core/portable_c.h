/* For headers that both the host's C compiler and NVRTC read. NVRTC has no standard headers.
 * src/cuda/cuda.cmake lists those that it is given. */
#ifndef GXI_CORE_PORTABLE_C_H
#define GXI_CORE_PORTABLE_C_H

#ifdef __CUDACC_RTC__
#define GXI_SHARED __device__ __forceinline__
#define GXI_UNROLLED _Pragma("unroll")
typedef long long int64_t;
typedef unsigned long long uint64_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef unsigned short uint16_t;
typedef unsigned char uint8_t;
#else
#include <stdbool.h>
#include <stdint.h>
#define GXI_SHARED static inline __attribute__((always_inline))
#define GXI_UNROLLED _Pragma("GCC unroll 8")
#endif

#endif
