#include "sweep/fill.h"

#include "common/shape.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

enum {
    /* Every dtype holds it, and 128 of its squares stay within fp8 tensor cores' 14 bits. */
    LARGEST_SMALL_INTEGER = 4
};

static void fill_integers(const gemm_case *test, operand op, random_source *random,
                          unsigned char *block) {
    const gx_dtype dtype = test->operands[op].tensor.dtype;
    const size_t bytes = test->operands[op].bytes;
    random_fill(random, block, bytes);
    if (test->values == VALUES_RANDOM || gx_dtype_size(dtype) != 1)
        return;
    const unsigned char extremes[] = {dtype == GX_U8 ? 0xff : 0x80, dtype == GX_U8 ? 0x00 : 0x7f};
    if (test->values == VALUES_ONE_EXTREME)
        memset(block, extremes[random_percent(random, 25)], bytes);
    else
        for (size_t i = 0; i < bytes; i++)
            block[i] = extremes[block[i] & 1];
}

/* The powers of two by which an operand's draws are scaled. */
typedef struct exponent_range {
    int low, high;
} exponent_range;

static exponent_range exponents_of(value_form values, operand op, gx_dtype dtype) {
    const float_format format = float_format_of(dtype);
    /* Products and their sums then stay finite. */
    const int large = format.greatest_exponent > 16 ? format.greatest_exponent / 2 - 14
                                                    : format.greatest_exponent / 2;
    const int least = format.least_exponent;
    switch (values) {
    case VALUES_WIDE:
        return (exponent_range){-large, large};
    case VALUES_SUBNORMAL_A:
    case VALUES_SUBNORMAL_B:
        if (op == (values == VALUES_SUBNORMAL_A ? OP_B : OP_A))
            return (exponent_range){large, large};
        return (exponent_range){least - 2, least + 1};
    case VALUES_UNDERFLOWING:
        return op == OP_A || op == OP_B ? (exponent_range){least / 2 - 3, least / 2 - 1}
                                        : (exponent_range){least - 2, least + 1};
    default:
        return (exponent_range){0, 0};
    }
}

static double small_integer(random_source *random) {
    return (double)random_between(random, -LARGEST_SMALL_INTEGER, LARGEST_SMALL_INTEGER);
}

static number draw_element(random_source *random, value_form values, gx_dtype dtype,
                           exponent_range range) {
    if (values == VALUES_SMALL_INTEGERS) {
        const double real = small_integer(random);
        return (number){real, is_complex(dtype) ? small_integer(random) : 0};
    }
    if (values == VALUES_SPECIAL && random_percent(random, 10))
        return (number){0}; /* which makes NaN of an infinity */
    const number drawn = number_draw(random, dtype);
    if ((range.low == 0 && range.high == 0) || is_integer(dtype))
        return drawn;
    const int exponent = (int)random_between(random, range.low, range.high);
    return (number){ldexp(drawn.real, exponent), ldexp(drawn.imaginary, exponent)};
}

/* So few that most of D stays finite. The last element is where a ragged edge is padded. */
static void plant_special_values(const gx_tensor *view, random_source *random) {
    static const double special[] = {INFINITY, -INFINITY, NAN};
    const int64_t last = element_count(view) - 1;
    for (int64_t left = random_between(random, 0, 3); left > 0 && last >= 0; left--) {
        void *element =
            element_at(view, random_percent(random, 25) ? last : random_between(random, 0, last));
        number value = number_load(element, view->dtype);
        value.real = special[random_between(random, 0, COUNT(special) - 1)];
        /* e5m2 has infinities, but storing one saturates. */
        if (view->dtype == GX_E5M2 && isinf(value.real))
            *(uint8_t *)element = value.real > 0 ? 0x7c : 0xfc;
        else
            number_store(element, view->dtype, value);
    }
}

static bool must_not_be_read(const gemm_case *test, operand op) {
    if (op == OP_A || op == OP_B)
        return factor_is(test->alpha, 0);
    return factor_is(test->beta, 0);
}

static void fill_floats(const gemm_case *test, operand op, random_source *random,
                        unsigned char *block) {
    const placed_tensor *placed = &test->operands[op];
    if (op == OP_D)
        random_fill(random, block, placed->bytes);
    else
        memset(block, NAN_BYTE, placed->bytes);
    const gx_tensor view = view_in_block(placed, block);
    const bool is_read = (op != OP_D || test->kind.c == C_IS_D) && !must_not_be_read(test, op);
    const exponent_range range = exponents_of(test->values, op, view.dtype);
    for (element_cursor at = first_element(&view); at.element; next_element(&at)) {
        if (is_read)
            number_store(at.element, view.dtype,
                         draw_element(random, test->values, view.dtype, range));
        else
            memset(at.element, NAN_BYTE, at.size);
    }
    if (is_read && test->values == VALUES_SPECIAL && !is_integer(view.dtype))
        plant_special_values(&view, random);
}

void fill_operand(const gemm_case *test, operand op, random_source *random, unsigned char *block) {
    const value_list literal = test->literals[op];
    if (literal.values && op != OP_D) {
        const gx_dtype dtype = test->operands[op].tensor.dtype;
        const size_t size = gx_dtype_size(dtype);
        for (size_t i = 0; i < test->operands[op].bytes / size; i++)
            number_store(block + i * size, dtype, (number){literal.values[i % literal.count], 0});
    } else if (gemm_case_is_integer(test)) {
        fill_integers(test, op, random, block);
    } else {
        fill_floats(test, op, random, block);
    }
}
