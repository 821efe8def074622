#include "operand_files.h"

#include "common/gemm_types.h"
#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"
#include "formats/text_table.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

host_array integer_scalar(const char *option, const char *text) {
    int64_t *value = allocate_or_exit(sizeof *value);
    *value = parse_integer(option, text, INT64_MIN, INT64_MAX);
    return (host_array){{.data = value, .dtype = GX_I64}, sizeof *value};
}

gx_dtype parse_any_dtype(const char *option, const char *text) {
    static const char *const numpy_names[] = {
        [GX_I8] = "int8",     [GX_U8] = "uint8",           [GX_I32] = "int32",
        [GX_I64] = "int64",   [GX_E4M3] = "float8_e4m3fn", [GX_E5M2] = "float8_e5m2",
        [GX_F16] = "float16", [GX_BF16] = "bfloat16",      [GX_F32] = "float32",
        [GX_F64] = "float64", [GX_C64] = "complex64",      [GX_C128] = "complex128"};
    for (gx_dtype dtype = GX_I8; (int)dtype < COUNT(numpy_names); dtype++)
        if (strcmp(text, numpy_names[dtype]) == 0)
            return dtype;
    return dtype_parse(option, text);
}

bool take_operand_option(operand_options *options, int option) {
    static const char *const orders[] = {"row", "column", "row-major", "column-major"};
    if (option == OPTION_TYPE || option == OPTION_A_TYPE)
        options->a_type = parse_any_dtype(option == OPTION_TYPE ? "--type" : "--a-type", optarg);
    if (option == OPTION_TYPE || option == OPTION_B_TYPE)
        options->b_type = parse_any_dtype("--b-type", optarg);
    if (option == OPTION_ORDER)
        options->is_column_major = FIND_NAME("an order", optarg, orders) % 2;
    if (option == OPTION_A_ZERO || option == OPTION_B_ZERO)
        *(option == OPTION_A_ZERO ? &options->a_zero_point : &options->b_zero_point) = optarg;
    if (option != 'm' && option != 'n' && option != 'k')
        return option >= OPTION_TYPE;
    *(option == 'm'   ? &options->m
      : option == 'n' ? &options->n
                      : &options->k) =
        parse_integer((const char[]){'-', (char)option, 0}, optarg, 1, INT32_MAX);
    return true;
}

/* One of the two is set. A table has no dtype yet. */
typedef struct source {
    const char *path;
    host_array array;
    text_table table;
} source;

static source read_source(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        fatal(EXIT_BAD_INPUT, "%s: %s", path, strerror(errno));
    const char *suffix = strrchr(path, '.');
    source made = {.path = path};
    if (ungetc(getc(file), file) == NPY_FIRST_BYTE ||
        (suffix && (strcmp(suffix, ".npy") == 0 || strcmp(suffix, ".npz") == 0)))
        made.array = npy_read(path, file);
    else
        made.table = text_table_read(path, file);
    fclose(file);
    return made;
}

/* A size of 0 is not known. One list is cut to the sizes, and other text must have them already. */
static gx_tensor shape_of(const source *from, int64_t rows, int64_t cols, bool is_column_major) {
    const text_table *table = &from->table;
    const gx_tensor *array = &from->array.tensor;
    const int64_t count = table->numbers ? table->count : element_count(array);
    const bool is_list = table->numbers ? table->is_one_list : array->rank == 1;
    const bool fits = !table->ragged_line && table->rows == rows && table->cols == cols;
    if (is_list && !fits && rows && cols && count == rows * cols)
        return (gx_tensor){.layout = GX_STRIDED,
                           .rank = 2,
                           .shape = {rows, cols},
                           .strides = {is_column_major ? 1 : cols, is_column_major ? rows : 1}};
    if (table->ragged_line && !(is_list && rows && cols))
        fatal(EXIT_BAD_INPUT,
              "%s: line %ld: ragged: this row does not have the %" PRId64 " numbers of the first%s",
              from->path, table->ragged_line, table->cols,
              is_list ? "; a flat list needs -m, -n and -k" : "");
    return !table->numbers ? *array
                           : (gx_tensor){.layout = GX_STRIDED,
                                         .rank = 2,
                                         .shape = {table->rows, table->cols},
                                         .strides = {table->cols, 1}};
}

static void require_shape(const source *from, const gx_tensor *tensor, int64_t rows, int64_t cols) {
    const text_table *table = &from->table;
    const int last = tensor->rank - 1;
    if (!table->ragged_line && (last < 0 || !cols || tensor->shape[last] == cols) &&
        (last < 1 || !rows || tensor->shape[last - 1] == rows))
        return;
    if (table->ragged_line && element_count(tensor) == table->count && tensor->shape[0] == rows)
        return;
    char place[32] = "";
    if (table->numbers)
        snprintf(place, sizeof place, " line %ld:", table->numbers[table->count - 1].line);
    const int64_t count = table->numbers ? table->count : element_count(tensor);
    if (!rows || !cols)
        fatal(EXIT_BAD_INPUT,
              "%s:%s its shape %s disagrees with the sizes; a flat list needs all of -m, -n and -k",
              from->path, place, shape_text_of(tensor).text);
    fatal(EXIT_BAD_INPUT,
          "%s:%s %sit has %" PRId64 " numbers in shape %s, but should be %" PRId64 " x %" PRId64,
          from->path, place, count < rows * cols ? "truncated: " : "", count,
          shape_text_of(tensor).text, rows, cols);
}

static bool can_hold(gx_dtype dtype, long double value) {
    if (!is_integer(dtype)) /* with half a step of room for rounding */
        return !isfinite(value) ||
               (isfinite(number_round((number){(double)value, 0}, dtype).real) &&
                (dtype != GX_E4M3 || fabsl(value) <= 464) &&
                (dtype != GX_E5M2 || fabsl(value) < 61440));
    const long double end = ldexpl(1, 8 * (int)gx_dtype_size(dtype) - (dtype != GX_U8));
    return value == truncl(value) && value < end && value >= (dtype == GX_U8 ? 0 : -end);
}

/* It takes the source's memory. */
static host_array convert(const source *from, gx_tensor tensor, gx_dtype dtype) {
    const text_number *numbers = from->table.numbers;
    const gx_tensor *stored = &from->array.tensor;
    const int64_t count = numbers ? from->table.count : element_count(stored);
    host_array made = {tensor, (size_t)count * gx_dtype_size(dtype)};
    made.tensor.dtype = dtype;
    made.tensor.data = stored->dtype == dtype ? stored->data : allocate_or_exit(made.bytes);
    for (int64_t i = 0; i < count && stored->dtype != dtype; i++) {
        const number given =
            numbers ? (number){0}
                    : number_load((char *)stored->data + (size_t)i * gx_dtype_size(stored->dtype),
                                  stored->dtype);
        const long double value = numbers ? numbers[i].value : given.real;
        if (!can_hold(dtype, value) || (given.imaginary != 0 && !is_complex(dtype)))
            fatal(EXIT_BAD_INPUT, "%s: %s %" PRId64 ": out of range: %.20Lg is no %s%s", from->path,
                  numbers ? "line" : "element", numbers ? numbers[i].line : i, value,
                  gx_dtype_name(dtype),
                  dtype == GX_I8 ? "; name another type with --type, --a-type or --b-type" : "");
        void *to = (char *)made.tensor.data + (size_t)i * gx_dtype_size(dtype);
        if (dtype == GX_I64)
            *(int64_t *)to = (int64_t)value;
        else
            number_store(to, dtype, (number){(double)value, given.imaginary});
    }
    free(from->table.numbers);
    if (stored->dtype != dtype)
        free(stored->data);
    return made;
}

/* Text follows the other factor into floats. */
static gx_dtype dtype_of(const source *own, gx_dtype named, const source *other,
                         gx_dtype other_named) {
    if (named || !own->table.numbers)
        return named ? named : own->array.tensor.dtype;
    const gx_dtype others = other_named ? other_named : other->array.tensor.dtype;
    if (others && !is_integer(others))
        return others;
    return own->table.has_fractions || other->table.has_fractions ? GX_F32 : GX_I8;
}

static host_array read_factor(const source *from, int64_t rows, int64_t cols, bool is_column_major,
                              gx_dtype dtype) {
    const gx_tensor shape = shape_of(from, rows, cols, is_column_major);
    require_shape(from, &shape, rows, cols);
    return convert(from, shape, dtype);
}

static host_array read_zero_point(const char *option, const char *text, const gx_tensor *factor,
                                  bool is_of_a) {
    if (!text)
        return (host_array){0};
    if (text[strspn(text, "+-.0123456789")] == '\0')
        return integer_scalar(option, text);
    const source from = read_source(text);
    const int64_t count = from.table.count;
    return !from.table.numbers
               ? from.array
               : read_factor(&from, is_of_a ? count : 1, is_of_a ? 1 : count, false, factor->dtype);
}

factors read_factors(const char *a_path, const char *b_path, const operand_options *options) {
    const source a = read_source(a_path), b = read_source(b_path);
    const gx_dtype a_type = dtype_of(&a, options->a_type, &b, options->b_type),
                   b_type = dtype_of(&b, options->b_type, &a, options->a_type);
    if (options->is_column_major && !(options->m && options->n && options->k))
        fatal(EXIT_BAD_INPUT, "--order is for flat lists, which need all of -m, -n and -k");
    factors made = {.a = read_factor(&a, options->m, options->k, options->is_column_major, a_type)};
    made.b = read_factor(&b, options->k, options->n, options->is_column_major, b_type);
    const gx_tensor *first = &made.a.tensor, *second = &made.b.tensor;
    if ((a.table.count || b.table.count) && first->rank == 2 && second->rank == 2 &&
        first->shape[1] != second->shape[0])
        fatal(EXIT_BAD_INPUT,
              "%s has shape %s and %s has shape %s, but A's columns must be as many as B's "
              "rows; a flat list needs -m, -n and -k",
              a_path, shape_text_of(first).text, b_path, shape_text_of(second).text);
    made.a_zero_point = read_zero_point("--a-zero-point", options->a_zero_point, first, true);
    made.b_zero_point = read_zero_point("--b-zero-point", options->b_zero_point, second, false);
    return made;
}

host_array read_result(const char *path, const factors *of, const operand_options *options,
                       gx_dtype dtype, print_error *error) {
    const gx_tensor *a = &of->a.tensor, *b = &of->b.tensor;
    const source from = read_source(path);
    const text_table *table = &from.table;
    const bool is_matrix = a->rank >= 2 && b->rank >= 2;
    const int64_t m = is_matrix ? a->shape[a->rank - 2] : 0,
                  n = is_matrix ? b->shape[b->rank - 1] : 0;
    const gx_tensor shape = shape_of(&from, m, n, options->is_column_major);
    /* A C may broadcast. */
    if (error || table->ragged_line)
        require_shape(&from, &shape, m, n);
    if (error)
        *error = table->has_fractions
                     ? (print_error){5 * pow(10, -table->digits), pow(10, -table->decimals) / 2}
                     : (print_error){0};
    return convert(&from, shape, table->numbers ? dtype : from.array.tensor.dtype);
}
