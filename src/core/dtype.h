#ifndef GXI_CORE_DTYPE_H
#define GXI_CORE_DTYPE_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

typedef enum gxi_number_kind { GXI_INTEGER, GXI_REAL, GXI_COMPLEX } gxi_number_kind;

typedef struct gxi_dtype_traits {
    const char *name;
    int64_t size;
    int64_t alignment; /* a complex number's is that of its parts */
    gxi_number_kind kind;
    int64_t lowest, highest;          /* of an integer */
    int exponent_bits, fraction_bits; /* of a float, or of each part of a complex number */
} gxi_dtype_traits;

/* A value that is no dtype has a NULL name and size 0. */
const gxi_dtype_traits *gxi_dtype(gx_dtype dtype);

/* A set of dtypes, with a bit for each. */
typedef unsigned gxi_dtype_set;
#define GXI_ONLY(dtype) (1U << (dtype))
#define GXI_ALL_DTYPES (~GXI_ONLY(GX_NO_DTYPE))
#define GXI_INT8 (GXI_ONLY(GX_I8) | GXI_ONLY(GX_U8))
#define GXI_WIDE_INTEGERS (GXI_ONLY(GX_I32) | GXI_ONLY(GX_I64))
#define GXI_FP8 (GXI_ONLY(GX_E4M3) | GXI_ONLY(GX_E5M2))
#define GXI_HALVES (GXI_ONLY(GX_F16) | GXI_ONLY(GX_BF16))

static inline bool gxi_has_f32_parts(gx_dtype dtype) {
    return dtype == GX_F32 || dtype == GX_C64;
}

/* Names such as "f16, bf16 or f32", for error sentences. */
typedef struct gxi_dtype_text {
    char text[96];
} gxi_dtype_text;

gxi_dtype_text gxi_dtype_set_text(gxi_dtype_set set);

#endif
