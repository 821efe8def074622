/* The words of a call's line. One table serves writing and reading. */
#ifndef GXI_TUNING_FIELDS_H
#define GXI_TUNING_FIELDS_H

#include <gemmex/tuning.h>

typedef enum gxi_field_kind {
    GXI_FIELD_TENSOR,
    GXI_FIELD_FLAG,   /* an int */
    GXI_FIELD_NUMBER, /* an enum, or bits */
    GXI_FIELD_AXES,   /* a pointer to a number for each spatial axis */
    GXI_FIELD_PAIR,   /* two numbers in place */
    GXI_FIELD_BLOCKS, /* and one for each dimension */
    GXI_FIELD_STEPS,  /* a word for each, followed by its own fields */
    GXI_FIELD_ALGORITHM
} gxi_field_kind;

typedef struct gxi_field {
    const char *name; /* NULL after the last */
    gxi_field_kind kind;
    size_t offset; /* in a gx_call, or in a gx_step */
} gxi_field;

typedef struct gxi_call_form {
    const char *name;
    const gxi_field *fields;
} gxi_call_form;

enum { GXI_CALL_KINDS = GX_CALL_QUANTIZE_DYNAMIC + 1 };
extern const gxi_call_form gxi_call_forms[GXI_CALL_KINDS];
extern const gxi_field gxi_step_fields[];

#define GXI_ALGORITHM_WORD " algorithm="

/* Of the addresses, it checks those of a quantization alone. */
gx_status gxi_check_call(const gx_call *call);

#endif
