/* gemmex: exact batched GEMM on CPUs and NVIDIA GPUs. docs/api.md is the guide to this header.
 *
 * Fill structs with designated initialisers: a zeroed field means the default. Fields named
 * `reserved` must stay zero; later versions take new fields from them. */
#ifndef GEMMEX_GEMMEX_H
#define GEMMEX_GEMMEX_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GX_API __attribute__((visibility("default")))

/* The version of the library that is loaded, as "major.minor.patch". */
GX_API const char *gx_version(void);

/* ---- Errors ---- */

typedef enum gx_status {
    GX_OK = 0,
    GX_ERROR_INVALID_ARGUMENT,
    GX_ERROR_UNSUPPORTED, /* the algorithm that was asked for by name cannot run this problem */
    GX_ERROR_OUT_OF_MEMORY,
    GX_ERROR_NO_DEVICE, /* the device, its driver or NVRTC is missing */
    GX_ERROR_DEVICE,    /* the driver or NVRTC reported a failure */
    GX_ERROR_MISMATCH   /* gx_gemm_verify found a wrong element */
} gx_status;

/* A sentence on this thread's latest failure. It stays valid until the thread's next failure. */
GX_API const char *gx_last_error(void);

/* ---- Tensors ---- */

#define GX_MAX_RANK 8

typedef enum gx_dtype {
    GX_NO_DTYPE = 0,
    GX_I8,
    GX_U8,
    GX_I32,
    GX_I64,
    GX_E4M3, /* the OCP's 8-bit floats */
    GX_E5M2,
    GX_F16,
    GX_BF16,
    GX_F32,
    GX_F64,
    GX_C64, /* two f32, the real part first; aligned as an f32 is */
    GX_C128
} gx_dtype;

/* Bytes in one element; 0 for a value that is no dtype. */
GX_API size_t gx_dtype_size(gx_dtype dtype);
/* The enumerator's name in lower case, such as "i8" or "bf16"; NULL for a value that is no dtype.
 */
GX_API const char *gx_dtype_name(gx_dtype dtype);

/* How to read a tensor's strides. Under the first three, a stride of 0 becomes the packed one. */
typedef enum gx_layout {
    GX_ROW_MAJOR = 0,
    GX_COLUMN_MAJOR,  /* column-major matrices in the last two dimensions, batches outside them */
    GX_CHANNELS_LAST, /* shape N, C, spatial..., with C contiguous */
    GX_STRIDED,       /* strides as given: 0 broadcasts, and negative ones run backwards */
    /* For an 8-bit integer A or B of a GEMM whose k is a multiple of 4: term p of row i of A, or of
     * column i of B, is at p % 4 + 4 * (i + p / 4 * ld). The stride along k gives ld. */
    GX_INT8X4
} gx_layout;

/* A tensor of rank 0 is a scalar in host memory, read when it is passed in. Any other tensor
 * lives on the context's device. */
typedef struct gx_tensor {
    void *data; /* the element whose indices are all 0 */
    gx_dtype dtype;
    gx_layout layout;
    int rank;
    int64_t shape[GX_MAX_RANK];
    int64_t strides[GX_MAX_RANK]; /* in elements */
    int64_t reserved[2];
} gx_tensor;

/* Validates `tensor` and gives the same view under GX_STRIDED, with every stride filled in. */
GX_API gx_status gx_tensor_resolve(const gx_tensor *tensor, gx_tensor *resolved);

/* ---- Devices ---- */

typedef enum gx_device { GX_CPU = 0, GX_CUDA } gx_device;

/* A CUstream or cudaStream_t; NULL is the legacy default stream. The CPU ignores it. */
typedef void *gx_stream;

/* One device. Any number of threads may share a context. It must outlive its plans, its packed
 * operands, and any CUDA graph that captured a call on it. */
typedef struct gx_context gx_context;

typedef void (*gx_task)(void *closure, int index);

/* The host's threads, in place of OpenMP's. Calls that overlap in time each use it. */
typedef struct gx_thread_pool {
    /* Calls task(closure, i) once for each i from 0 to count - 1, in any order and on any threads,
     * and returns when all have. `count` is at most the context's threads. No task waits. */
    void (*parallel_for)(void *user, int count, gx_task task, void *closure);
    void *user;
    int64_t reserved[4];
} gx_thread_pool;

/* The host's memory, in place of malloc's. A GPU's own memory does not come from it. It is called
 * on the threads that call gemmex, and never from a task. */
typedef struct gx_allocator {
    /* `alignment` is a power of two up to 256, and divides `bytes`. NULL means out of memory. */
    void *(*allocate)(void *user, size_t bytes, size_t alignment);
    void (*release)(void *user, void *memory); /* never given NULL */
    void *user;
    int64_t reserved[5];
} gx_allocator;

typedef struct gx_context_desc {
    gx_device device;
    int ordinal; /* which GPU */
    int threads; /* the most CPU threads that a call may use; by default OpenMP's number */
    /* Optional. The context keeps a copy of each. */
    const gx_thread_pool *thread_pool;
    const gx_allocator *allocator;
    int64_t reserved[6];
} gx_context_desc;

typedef struct gx_device_info {
    gx_device device;
    int ordinal;
    char name[128];
    char isa[32];   /* the best instruction set in use, such as "avx512vnni" or "sm_90" */
    int processors; /* CPU threads in use, or the GPU's multiprocessors */
    int64_t memory_bytes;
    int64_t cache_bytes; /* the last level */
    /* As a GPU reports them: its highest clock, and its memory's bandwidth. 0 for the CPU. */
    double cycles_per_second, bytes_per_second;
} gx_device_info;

/* With no usable device of that kind, sets 0 and returns GX_ERROR_NO_DEVICE with the reason. */
GX_API gx_status gx_device_count(gx_device device, int *count);
/* A NULL `desc` means the CPU. */
GX_API gx_status gx_context_create(const gx_context_desc *desc, gx_context **context);
GX_API void gx_context_destroy(gx_context *context);
GX_API const gx_device_info *gx_context_info(const gx_context *context);

/* The instruction sets and families of kernels that this context may use, such as "avx512vnni", or
 * "sm_90" and "wgmma": by index from 0, with NULL past the last, or by name. */
GX_API const char *gx_context_feature(const gx_context *context, int index);
GX_API int gx_context_has_feature(const gx_context *context, const char *name);

/* Device memory, for programs with no allocator of their own. Copies wait for the default stream
 * and are complete on return. */
GX_API gx_status gx_malloc(gx_context *context, size_t bytes, void **memory);
GX_API void gx_free(gx_context *context, void *memory);
GX_API gx_status gx_copy_to_device(gx_context *context, void *to, const void *from, size_t bytes);
GX_API gx_status gx_copy_to_host(gx_context *context, void *to, const void *from, size_t bytes);
GX_API gx_status gx_synchronize(gx_context *context, gx_stream stream);

/* ---- GEMM ---- */

/* A copy of B in the layout that its context's kernels read fastest. */
typedef struct gx_packed gx_packed;

/* How f32 and c64 are multiplied. Other dtypes ignore it. */
typedef enum gx_math {
    GX_MATH_DEFAULT = 0, /* on tensor cores where that is faster and at least as accurate */
    GX_MATH_FMA,         /* by plain FMA */
    GX_MATH_TF32         /* A and B may be rounded to TF32's 11 bits, where that is faster */
} gx_math;

/* Bits of a gx_gemm_desc's `pointer_arrays`. Such a tensor's `data` is a packed array on the device
 * with the address of each of its matrices, and its batch strides are ignored. */
enum { GX_POINTERS_A = 1, GX_POINTERS_B = 2, GX_POINTERS_C = 4, GX_POINTERS_D = 8 };

#define GX_MAX_STEPS 8

typedef enum gx_step_op {
    GX_STEP_ADD = 1,
    GX_STEP_MUL,
    GX_STEP_RELU,
    GX_STEP_CLAMP,
    GX_STEP_GELU, /* with erf */
    GX_STEP_GELU_TANH,
    GX_STEP_SILU,
    GX_STEP_LAYERNORM /* over each row; only as the last */
} gx_step_op;

/* The enumerator's name in lower case, such as "gelu_tanh"; NULL for a value that is no step. */
GX_API const char *gx_step_name(gx_step_op op);

/* One step of a GEMM's epilogue. docs/epilogues.md has the rules. */
typedef struct gx_step {
    gx_step_op op;
    const gx_tensor *operand;          /* of add and mul: a scalar, or it broadcasts against D */
    const gx_tensor *lowest, *highest; /* of clamp: scalars; an absent one is no limit */
    const gx_tensor *gamma, *beta;     /* of layernorm: optional, and each as an operand */
    double epsilon;                    /* of layernorm; 1e-5 by default */
    int64_t reserved[4];
} gx_step;

/*     sum = (A - a_zero_point)(B - b_zero_point)
 *     D   = steps(alpha (sum a_scale b_scale) + beta C + bias) / out_scale + out_zero_point
 *
 * Dimensions before the last two are batches; every input broadcasts against D's as in NumPy.
 *
 *     A          B                   summed in   D
 *     i8, u8     i8, u8              integers    i32, i64, i8, u8; f16, bf16, f32
 *     f16        f16, i8, fp8        f32         f16, f32
 *     bf16       bf16, i8, fp8       f32         bf16, f32
 *     fp8        fp8                 f32         fp8, f16, bf16, f32
 *     f32, f64, c64 or c128 throughout */
typedef struct gx_gemm_desc {
    const gx_tensor *a; /* (..., m, k) */
    const gx_tensor *b; /* (..., k, n) */
    const gx_tensor *c; /* optional; broadcasts against D; may be exactly D */
    const gx_tensor *d; /* (..., m, n) */
    /* 1 if absent. A scalar may have any dtype whose kind of number the sums can hold. A tensor of
     * one element is read on the device, at each run; it has a dtype that D may have. */
    const gx_tensor *alpha;
    const gx_tensor *beta;
    /* Optional, for an integer product: a scalar within the operand's range, or a tensor of the
     * operand's dtype that broadcasts to (..., m, 1) for A and to (..., 1, n) for B. */
    const gx_tensor *a_zero_point;
    const gx_tensor *b_zero_point;
    const gx_packed *packed_b;    /* in place of b */
    const char *algorithm;        /* a name from gx_gemm_algorithm; by default the fastest */
    int conjugate_a, conjugate_b; /* for complex dtypes; others are their own conjugates */
    gx_math math;
    int batch_invariant;     /* a row's bits do not depend on m, the batch or the other rows */
    unsigned pointer_arrays; /* GX_POINTERS_A and so on */
    /* Optional. Scalars, or f32 tensors that broadcast to (..., m, 1) and to (..., 1, n). */
    const gx_tensor *a_scale, *b_scale;
    const gx_tensor *bias; /* optional: as the operand of an add */
    const gx_step *steps;
    int64_t step_count;
    /* Optional: quantize to a D of one byte. Each is a scalar, or broadcasts against D. */
    const gx_tensor *out_scale, *out_zero_point;
    /* For scales in blocks, on fp8 or 8-bit integers: the rows and columns of A, {1, 128} or
     * {128, 128}, and of B, {128, 128}, that share one. */
    int64_t a_scale_block[2], b_scale_block[2];
    int64_t reserved[9];
} gx_gemm_desc;

/* Describes the packed, row-major D of a caller who names none, with NULL data. Its batches are A's
 * and B's, broadcast. An integer product gets i32 where the formula provably fits, else i64, or f32
 * if a part of it is not in integers. docs/api.md has the other dtypes. It does not read `d`. */
GX_API gx_status gx_gemm_result(const gx_gemm_desc *desc, gx_tensor *result);

typedef enum gx_support {
    GX_SUPPORT_NONE = 0,   /* gx_last_error says why */
    GX_SUPPORT_PORTABLE,   /* only by the kernels that any CPU runs */
    GX_SUPPORT_ACCELERATED /* by kernels for this device's instructions */
} gx_support;

/* How this context multiplies large matrices of these dtypes. It compiles nothing. */
GX_API gx_support gx_gemm_support(gx_context *context, gx_dtype a, gx_dtype b, gx_dtype d);

/* Plans, or finds the plan of an earlier call, and runs it with scratch of its own. */
GX_API gx_status gx_gemm(gx_context *context, const gx_gemm_desc *desc, gx_stream stream);

/* `count` independent products of any sizes, in one launch on a GPU. If one is refused, none runs.
 */
GX_API gx_status gx_gemm_grouped(gx_context *context, const gx_gemm_desc *descs, int64_t count,
                                 gx_stream stream);

/* `b` is read in stream order. Work on other streams must wait for `stream` before using it. */
GX_API gx_status gx_pack_b(gx_context *context, const gx_tensor *b, gx_stream stream,
                           gx_packed **packed);
GX_API void gx_packed_destroy(gx_packed *packed);

/* ---- Plans ---- */

/* Immutable. Running one never allocates, compiles or synchronises. */
typedef struct gx_plan gx_plan;

/* The addresses for one run. Those of operands that the plan does not read are ignored. */
typedef struct gx_gemm_buffers {
    const void *a;
    const void *b;
    const void *c;
    void *d;
    const void *a_zero_point;
    const void *b_zero_point;
    const void *alpha, *beta;  /* those on the device */
    const gx_packed *packed_b; /* any of the planned shape and dtype */
    const void *a_scale, *b_scale, *bias, *out_scale, *out_zero_point;
    const void *steps[GX_MAX_STEPS]; /* the operand of each */
    const void *layernorm_gamma, *layernorm_beta;
} gx_gemm_buffers;

/* Those of a valid descriptor. */
GX_API gx_gemm_buffers gx_gemm_buffers_of(const gx_gemm_desc *desc);

/* Scalars become part of the plan. Other tensors may have NULL data: the plan runs at any
 * address, and is tuned for the alignment of those given here. */
GX_API gx_status gx_gemm_plan(gx_context *context, const gx_gemm_desc *desc, gx_plan **plan);
GX_API void gx_plan_destroy(gx_plan *plan);
GX_API const char *gx_plan_algorithm(const gx_plan *plan);
GX_API size_t gx_plan_workspace_size(const gx_plan *plan);
/* What gx_plan_workspace_size would say of this problem's plan, without compiling anything. */
GX_API gx_status gx_gemm_workspace_size(gx_context *context, const gx_gemm_desc *desc,
                                        size_t *bytes);

/* `workspace` is device memory of any alignment and content. Runs that overlap in time each need
 * their own. */
GX_API gx_status gx_gemm_run(const gx_plan *plan, const gx_gemm_buffers *buffers, void *workspace,
                             size_t workspace_bytes, gx_stream stream);

/* ---- Quantization ---- */

/* q = clamp(round_half_even(x / scale) + zero_point), and x = (q - zero_point) * scale. The bits
 * are the same on every device. docs/quantization.md has the rules. */
typedef struct gx_quantize_desc {
    const gx_tensor *x; /* f32, f16 or bf16 */
    const gx_tensor *q; /* i8, u8, e4m3 or e5m2, of the same shape */
    /* f32: a scalar, or a tensor that broadcasts against x, or against its blocks. */
    const gx_tensor *scale;
    /* Optional, for i8 and u8: a scalar within q's range, or such a tensor of q's dtype. */
    const gx_tensor *zero_point;
    /* For each dimension of x, how many neighbours share a scale; the last block may be short. */
    int64_t block[GX_MAX_RANK];
    int64_t reserved[8];
} gx_quantize_desc;

GX_API gx_status gx_quantize(gx_context *context, const gx_quantize_desc *desc, gx_stream stream);
GX_API gx_status gx_dequantize(gx_context *context, const gx_quantize_desc *desc, gx_stream stream);
/* Also writes `scale`, and `zero_point` if given, from the range of the elements that share each.
 * With no zero point the range is symmetric. */
GX_API gx_status gx_quantize_dynamic(gx_context *context, const gx_quantize_desc *desc,
                                     gx_stream stream);

typedef enum gx_quantize_op { GX_QUANTIZE, GX_DEQUANTIZE, GX_QUANTIZE_DYNAMIC } gx_quantize_op;

/* The slow, obvious version of those three, on host memory. */
GX_API gx_status gx_quantize_reference(gx_quantize_op op, const gx_quantize_desc *desc);

/* ---- Max pooling ---- */

#define GX_MAX_POOL_AXES 3

typedef enum gx_pool_pass { GX_POOL_FORWARD = 0, GX_POOL_BACKWARD } gx_pool_pass;

/* What an index counts. A window of padding alone gets -1, which as a u8 is 255. */
typedef enum gx_index_kind {
    GX_INDEX_IN_PLANE = 0, /* i32 or i64: row-major, within one (n, c) plane, as in PyTorch */
    GX_INDEX_IN_BUFFER,    /* i32 or i64: elements from x's `data`, under x's strides */
    GX_INDEX_IN_WINDOW     /* u8: row-major, among the window's taps */
} gx_index_kind;

/* Forward writes y and the indices from x. Backward reads the indices and the gradient dy, given as
 * `y`, and writes all of dx, given as `x`. docs/pooling.md has the rules. */
typedef struct gx_pool_desc {
    const gx_tensor *x;       /* (N, C, 1 to 3 spatial axes): f32, f64, f16, bf16, i8 or u8 */
    const gx_tensor *y;       /* of x's dtype, with the shape from gx_pool_shape */
    const gx_tensor *indices; /* of y's shape; optional in the forward pass */
    /* Each has a number for every spatial axis. */
    const int64_t *window;
    const int64_t *stride;                 /* the window if absent */
    const int64_t *dilation;               /* 1 if absent */
    const int64_t *pad_before, *pad_after; /* 0 if absent */
    const char *algorithm;                 /* a name from gx_pool_algorithm */
    gx_index_kind index_kind;
    int ceil_mode;
    int ignore_nan; /* NaN counts as -Inf */
    int64_t reserved[8];
} gx_pool_desc;

/* Fills in the shape of y, which has x's rank. It reads neither `y` nor `indices`. */
GX_API gx_status gx_pool_shape(const gx_pool_desc *desc, int64_t *shape);

GX_API gx_status gx_max_pool(gx_context *context, const gx_pool_desc *desc, gx_stream stream);
GX_API gx_status gx_max_pool_backward(gx_context *context, const gx_pool_desc *desc,
                                      gx_stream stream);

typedef struct gx_pool_buffers {
    void *x, *y, *indices;
} gx_pool_buffers;

/* As gx_gemm_plan and gx_gemm_run. */
GX_API gx_status gx_pool_plan(gx_context *context, gx_pool_pass pass, const gx_pool_desc *desc,
                              gx_plan **plan);
GX_API gx_status gx_pool_run(const gx_plan *plan, const gx_pool_buffers *buffers, void *workspace,
                             size_t workspace_bytes, gx_stream stream);

/* The slow, obvious version of either pass, on host memory. */
GX_API gx_status gx_pool_reference(gx_pool_pass pass, const gx_pool_desc *desc);

/* ---- Algorithms, timing and checking ---- */

typedef struct gx_algorithm_info {
    const char *name;
    /* The block of the product that its kernel takes in one step. A GPU counts k in bytes,
     * but for its `direct` algorithms, which count terms. Pooling has none. */
    int tile_m, tile_n, tile_k;
} gx_algorithm_info;

/* The algorithms of this context's device, by index from 0; NULL past the last. */
GX_API const gx_algorithm_info *gx_gemm_algorithm(const gx_context *context, int index);
GX_API const gx_algorithm_info *gx_pool_algorithm(const gx_context *context, gx_pool_pass pass,
                                                  int index);

/* The median seconds of one run, cycling through `count` sets of buffers and writing each D. On a
 * GPU this times graph replay, so it leaves out the host's share. */
GX_API gx_status gx_gemm_time(const gx_plan *plan, const gx_gemm_buffers *buffers, int count,
                              double *seconds);
GX_API gx_status gx_pool_time(const gx_plan *plan, const gx_pool_buffers *buffers, int count,
                              double *seconds);

/* The slow, obvious GEMM, on host memory. It shares no arithmetic with the kernels. */
GX_API gx_status gx_gemm_reference(const gx_gemm_desc *desc);

/* Checks a finished D, on host memory: integers exactly, and floats against their error bound. A
 * large plain integer product is checked through random projections of every row, and any other on
 * a grid of its elements. No input may be D. Returns GX_ERROR_MISMATCH with a sentence naming a
 * wrong element. */
GX_API gx_status gx_gemm_verify(const gx_gemm_desc *desc);

#ifdef __cplusplus
}
#endif

#endif
