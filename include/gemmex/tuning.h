/* Choosing among algorithms: listing and profiling them, calls as lines of text, and tuning files.
 * docs/tuning.md is the guide to this header. */
#ifndef GEMMEX_TUNING_H
#define GEMMEX_TUNING_H

#include <gemmex/gemmex.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The algorithms for one problem ---- */

#define GX_MAX_ALGORITHMS 256

/* Those that can run it, in the table's order, whatever `desc` names. `names` has room for
 * GX_MAX_ALGORITHMS. They compile nothing, and the tensors may have NULL data. */
GX_API gx_status gx_gemm_algorithms_for(gx_context *context, const gx_gemm_desc *desc,
                                        const char **names, int *count);
GX_API gx_status gx_pool_algorithms_for(gx_context *context, gx_pool_pass pass,
                                        const gx_pool_desc *desc, const char **names, int *count);

typedef struct gx_profile {
    int is_valid;          /* 0 if the algorithm refuses the problem, or its run fails */
    const char *algorithm; /* the descriptor's, or else the default's name */
    double seconds;        /* as gx_gemm_time gives them; 0 unless it is valid */
    char reason[512];      /* why it is not */
} gx_profile;

/* Times the algorithm that `desc` names, or the default, on the caller's inputs. The outputs go to
 * memory of the library's own. Only a wrong descriptor gives a status other than GX_OK. */
GX_API gx_status gx_gemm_profile(gx_context *context, const gx_gemm_desc *desc,
                                 gx_profile *profile);
GX_API gx_status gx_pool_profile(gx_context *context, gx_pool_pass pass, const gx_pool_desc *desc,
                                 gx_profile *profile);

/* As gx_gemm_time, for any calls on the context's device: `call` is to queue set number `index`
 * modulo `count` on `stream`. */
typedef gx_status (*gx_timed_call)(void *closure, int64_t index, gx_stream stream);
GX_API gx_status gx_time(gx_context *context, gx_timed_call call, void *closure, int count,
                         double *seconds);

/* ---- Calls as text ---- */

typedef enum gx_call_kind {
    GX_CALL_GEMM,
    GX_CALL_MAX_POOL,
    GX_CALL_MAX_POOL_BACKWARD,
    GX_CALL_QUANTIZE,
    GX_CALL_DEQUANTIZE,
    GX_CALL_QUANTIZE_DYNAMIC
} gx_call_kind;

/* A tensor on the device, of a parsed call. */
typedef struct gx_call_operand {
    const char *name;
    gx_tensor *tensor;
    /* It takes a block of so many bytes, in which its `data` is at this offset. In a block that is
     * aligned to 16 bytes, it has the alignment of the line. */
    size_t bytes, offset;
} gx_call_operand;

typedef struct gx_call {
    gx_call_kind kind;
    /* Only the descriptor of that kind counts. */
    gx_gemm_desc gemm;
    gx_pool_desc pool;
    gx_quantize_desc quantize;
    int packs_b; /* the GEMM's `b` is to be packed first */
    /* Set by gx_call_parse. Their addresses are made up, and are good for planning. An array of
     * pointers is described as the strided batch that it might point into. */
    gx_call_operand *operands;
    int operand_count;
    int64_t reserved[4];
} gx_call;

#define GX_CALL_TEXT_BYTES 16384

/* The line that GEMMEX_LOG prints for a call, with no newline. It names the descriptor's algorithm,
 * if there is one. `text` has room for GX_CALL_TEXT_BYTES. */
GX_API gx_status gx_call_text(const gx_call *call, char *text);
/* Refuses a line that is not a valid call. */
GX_API gx_status gx_call_parse(const char *text, gx_call **call);
GX_API void gx_call_destroy(gx_call *parsed);

/* ---- Tuning files ---- */

/* Which algorithm to use for some calls, on any number of kinds of hardware. */
typedef struct gx_tuning gx_tuning;

/* A NULL `path` gives one with no entries. The sentence for a damaged file has the line's number.
 */
GX_API gx_status gx_tuning_read(const char *path, gx_tuning **tuning);
/* Enters the algorithm that `call` names, for the context's hardware. */
GX_API gx_status gx_tuning_set(gx_tuning *tuning, const gx_context *context, const gx_call *call);
/* The file's contents, which last until the next call on `tuning`. */
GX_API gx_status gx_tuning_text(gx_tuning *tuning, const char **text);
GX_API void gx_tuning_destroy(gx_tuning *tuning);

#ifdef __cplusplus
}
#endif

#endif
