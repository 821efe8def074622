/* Layouts, automatic strides, and the sentences for tensors that are not valid. */
#include "support/testing.h"

#define RESOLVE(...) gx_tensor_resolve(&(gx_tensor){__VA_ARGS__}, &(gx_tensor){0})

#define assert_strides(tensor, ...)                                                                \
    do {                                                                                           \
        const int64_t right[] = {__VA_ARGS__};                                                     \
        gx_tensor view;                                                                            \
        assert_ok(gx_tensor_resolve(&(tensor), &view));                                            \
        assert_int_equal(view.layout, GX_STRIDED);                                                 \
        assert_memory_equal(view.strides, right, sizeof right);                                    \
    } while (0)

static void a_shape_alone_is_packed_in_its_layout(NO_STATE) {
    gx_tensor tensor = {.dtype = GX_I8, .rank = 4, .shape = {2, 3, 5, 7}};
    assert_strides(tensor, 105, 35, 7, 1);
    tensor.layout = GX_COLUMN_MAJOR;
    assert_strides(tensor, 105, 35, 1, 5);
    tensor.layout = GX_CHANNELS_LAST;
    assert_strides(tensor, 105, 1, 21, 3);
}

static void automatic_strides_build_on_explicit_ones(NO_STATE) {
    gx_tensor tensor = {.dtype = GX_I32, .rank = 3, .shape = {2, 5, 7}, .strides = {0, 10, 0}};
    assert_strides(tensor, 50, 10, 1);
    tensor = (gx_tensor){.dtype = GX_I32,
                         .layout = GX_COLUMN_MAJOR,
                         .rank = 3,
                         .shape = {2, 5, 7},
                         .strides = {0, 0, 8}};
    assert_strides(tensor, 56, 1, 8);
}

static void the_strided_layout_takes_strides_as_given(NO_STATE) {
    const gx_tensor tensor = {
        .dtype = GX_U8, .layout = GX_STRIDED, .rank = 3, .shape = {2, 5, 7}, .strides = {0, -1, 2}};
    assert_strides(tensor, 0, -1, 2);
}

static void the_stride_of_a_single_line_is_ignored(NO_STATE) {
    assert_ok(RESOLVE(.dtype = GX_I8, .rank = 2, .shape = {1, 128}, .strides = {3, 1}));
    assert_ok(RESOLVE(.dtype = GX_I8, .rank = 2, .shape = {1, 128}, .strides = {INT64_MIN, 1}));
}

static void a_stride_too_small_for_its_layout_is_refused(NO_STATE) {
    assert_invalid(RESOLVE(.dtype = GX_I8, .rank = 2, .shape = {4, 128}, .strides = {64, 1}),
                   "row stride 64 is less than the row length 128");
    assert_invalid(RESOLVE(.dtype = GX_I8, .layout = GX_COLUMN_MAJOR, .rank = 2, .shape = {128, 4},
                           .strides = {1, 127}),
                   "column stride 127 is less than the column length 128");
    assert_invalid(RESOLVE(.dtype = GX_I8, .rank = 3, .shape = {2, 4, 8}, .strides = {31, 0, 0}),
                   "stride 31 of dimension 0");
    assert_invalid(RESOLVE(.dtype = GX_I8, .rank = 2, .shape = {4, 8}, .strides = {-8, 1}),
                   "stride -8 of dimension 0 is negative");
}

static void sizes_that_overflow_are_refused(NO_STATE) {
    const int64_t big = (int64_t)1 << 32;
    assert_invalid(RESOLVE(.dtype = GX_I8, .rank = 2, .shape = {big, big}), "overflows");
    assert_invalid(RESOLVE(.dtype = GX_I64, .rank = 1, .shape = {INT64_MAX / 4}), "overflows");
    assert_invalid(RESOLVE(.dtype = GX_I8, .rank = 2, .shape = {3, 2}, .strides = {INT64_MAX, 1}),
                   "overflows");
    assert_invalid(RESOLVE(.dtype = GX_I8, .layout = GX_STRIDED, .rank = 1, .shape = {2},
                           .strides = {INT64_MIN}),
                   "overflows");
    assert_invalid(RESOLVE(.dtype = GX_I8, .layout = GX_STRIDED, .rank = 2, .shape = {big, big}),
                   "overflows");
    assert_ok(RESOLVE(.dtype = GX_I32, .rank = 2, .shape = {big, 1024}));
}

static void each_bad_field_is_named_with_its_value(NO_STATE) {
    assert_invalid(RESOLVE(.rank = 1, .shape = {1}), "dtype 0");
    assert_invalid(RESOLVE(.dtype = (gx_dtype)99), "dtype 99");
    assert_invalid(RESOLVE(.dtype = GX_I8, .layout = (gx_layout)7), "layout 7");
    assert_invalid(RESOLVE(.dtype = GX_I8, .rank = GX_MAX_RANK + 1), "rank 9");
    assert_invalid(RESOLVE(.dtype = GX_I8, .rank = -1), "rank -1");
    assert_invalid(RESOLVE(.dtype = GX_I8, .layout = GX_CHANNELS_LAST, .rank = 2), "channels-last");
    assert_invalid(RESOLVE(.dtype = GX_I8, .rank = 2, .shape = {3, -4}),
                   "length -4 of dimension 1");
    assert_invalid(RESOLVE(.dtype = GX_I8, .reserved = {0, 1}), "reserved");
    assert_invalid(gx_tensor_resolve(NULL, &(gx_tensor){0}), "tensor is NULL");
}

static void dtypes_have_sizes_and_names(NO_STATE) {
    assert_int_equal(gx_dtype_size(GX_U8), 1);
    assert_int_equal(gx_dtype_size(GX_I64), 8);
    assert_int_equal(gx_dtype_size((gx_dtype)99), 0);
    assert_string_equal(gx_dtype_name(GX_I32), "i32");
    assert_null(gx_dtype_name(GX_NO_DTYPE));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shape_alone_is_packed_in_its_layout),
        cmocka_unit_test(automatic_strides_build_on_explicit_ones),
        cmocka_unit_test(the_strided_layout_takes_strides_as_given),
        cmocka_unit_test(the_stride_of_a_single_line_is_ignored),
        cmocka_unit_test(a_stride_too_small_for_its_layout_is_refused),
        cmocka_unit_test(sizes_that_overflow_are_refused),
        cmocka_unit_test(each_bad_field_is_named_with_its_value),
        cmocka_unit_test(dtypes_have_sizes_and_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
