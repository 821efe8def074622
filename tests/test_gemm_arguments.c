/* What a GEMM refuses and in which words, and the odd arguments that it must accept. These checks
 * come before any back end, so the CPU stands for all devices. */
#include "support/small_gemm.h"
#include "support/testing.h"

#define assert_refused(gemm, words)                                                                \
    do {                                                                                           \
        assert_invalid(small_gemm_run(gemm), words);                                               \
        assert_d_is(gemm, UNWRITTEN);                                                              \
    } while (0)

static void missing_arguments_are_named(void **state) {
    small_gemm *gemm = *state;
    assert_invalid(gx_gemm(NULL, &gemm->desc, NULL), "context is NULL");
    assert_invalid(gx_gemm(gemm->context, NULL, NULL), "desc is NULL");
    gemm->a.data = NULL;
    assert_refused(gemm, "A: data is NULL");
    gemm->desc.b = NULL;
    assert_refused(gemm, "B is missing");
}

static void an_unsupported_type_lists_those_that_work(void **state) {
    small_gemm *gemm = *state;
    gemm->d.dtype = GX_E4M3;
    assert_refused(gemm, "D: dtype e4m3 is not supported");
    assert_contains(gx_last_error(), "i8, u8, i32, i64, f16, bf16 or f32");
    gemm->a.dtype = GX_I32;
    assert_refused(gemm, "i32 by i8 is not supported");
    assert_contains(gx_last_error(), "i8 or u8");
}

static void use_dtypes(small_gemm *gemm, gx_dtype a, gx_dtype b, gx_dtype d) {
    static double storage[3][2 * SMALL_K * SMALL_N];
    gemm->a = matrix_of(storage[0], a, SMALL_M, SMALL_K);
    gemm->b = matrix_of(storage[1], b, SMALL_K, SMALL_N);
    gemm->d = matrix_of(storage[2], d, SMALL_M, SMALL_N);
}

static void float_types_must_go_together(void **state) {
    small_gemm *gemm = *state;
    use_dtypes(gemm, GX_F16, GX_BF16, GX_F32);
    assert_refused(gemm, "f16 by bf16 is not supported");
    assert_contains(gx_last_error(), "c128 by c128");
    use_dtypes(gemm, GX_I8, GX_F16, GX_F16);
    assert_refused(gemm, "i8 by f16 is not supported");
    use_dtypes(gemm, GX_F16, GX_I8, GX_BF16);
    assert_refused(gemm, "D: dtype bf16 is not supported for f16 by i8; it may be f16 or f32");
    use_dtypes(gemm, GX_F64, GX_F64, GX_F64);
    const gx_tensor c = matrix_of(gemm->d_data, GX_F32, SMALL_M, SMALL_N);
    gemm->desc.c = &c;
    assert_refused(gemm, "C: dtype f32 is not supported for f64 by f64; it may be f64");
}

static void scalars_must_suit_the_sums(void **state) {
    small_gemm *gemm = *state;
    gemm->desc.alpha = &(gx_tensor){.data = &(float){2}, .dtype = GX_F32};
    assert_refused(gemm, "alpha: dtype f32 does not suit arithmetic in i32; it must be an integer");
    use_dtypes(gemm, GX_F64, GX_F64, GX_F64);
    assert_ok(small_gemm_run(gemm));
    gemm->desc.alpha = &(gx_tensor){.data = (float[]){2, 0}, .dtype = GX_C64};
    assert_refused(gemm, "alpha: dtype c64 does not suit arithmetic in f64; it must be real");
    use_dtypes(gemm, GX_C128, GX_C128, GX_C128);
    assert_ok(small_gemm_run(gemm));
}

static void floats_take_no_zero_points(void **state) {
    small_gemm *gemm = *state;
    use_dtypes(gemm, GX_F16, GX_I8, GX_F16);
    gemm->desc.b_zero_point = SCALAR(1);
    assert_refused(gemm, "b_zero_point: only a product of two integer dtypes takes zero points");
}

static void only_a_dtype_that_b_may_have_is_packed(void **state) {
    small_gemm *gemm = *state;
    const gx_tensor b = matrix_of(gemm->d_data, GX_I32, SMALL_K, SMALL_N);
    gx_packed *packed = NULL;
    assert_invalid(gx_pack_b(gemm->context, &b, NULL, &packed),
                   "B: dtype i32 is not supported; it may be i8, u8, e4m3");
}

static void shapes_that_disagree_are_shown(void **state) {
    small_gemm *gemm = *state;
    gemm->d.shape[1] = 3;
    assert_refused(gemm, "D: shape (4, 3) must end in (4, 5)");
    gemm->b.shape[0] = 2;
    assert_refused(gemm, "B: shape (2, 5) has 2 rows, but A's shape (4, 6) has 6 columns");
    gemm->a.rank = 1;
    assert_refused(gemm, "A: rank 1");
}

static void batches_must_broadcast_to_those_of_d(void **state) {
    small_gemm *gemm = *state;
    gemm->a =
        (gx_tensor){.data = gemm->a_data, .dtype = GX_I8, .rank = 3, .shape = {2, 2, SMALL_K}};
    gemm->d =
        (gx_tensor){.data = gemm->d_data, .dtype = GX_I32, .rank = 3, .shape = {3, 2, SMALL_N}};
    assert_refused(gemm, "A: shape (2, 2, 6) does not broadcast to (3, 2, 6)");
}

static void a_bad_stride_names_its_operand(void **state) {
    small_gemm *gemm = *state;
    gemm->d.strides[0] = 4;
    assert_refused(gemm, "D: row stride 4 is less than the row length 5");
}

static void an_address_must_be_aligned_to_its_element(void **state) {
    small_gemm *gemm = *state;
    gemm->d.data = (char *)gemm->d_data + 2;
    assert_refused(gemm, "D: address");
}

static void reserved_fields_must_be_zero_even_after_a_cached_call(void **state) {
    small_gemm *gemm = *state;
    assert_ok(small_gemm_run(gemm));
    gemm->b.reserved[1] = 1;
    assert_invalid(small_gemm_run(gemm), "reserved");
    gemm->b.reserved[1] = 0;
    gemm->desc.reserved[8] = 1;
    assert_invalid(small_gemm_run(gemm), "reserved");
}

static void scalars_are_checked(void **state) {
    small_gemm *gemm = *state;
    gemm->desc.b_zero_point = SCALAR(128);
    assert_refused(gemm, "b_zero_point: 128 is outside the range of i8, -128 to 127");
    gemm->desc.beta = SCALAR(2);
    assert_refused(gemm, "there is no C");
    gemm->desc.alpha = &(gx_tensor){.dtype = GX_I32};
    assert_refused(gemm, "alpha: data is NULL");
    gemm->desc.alpha = &gemm->a;
    assert_refused(gemm, "alpha: shape (4, 6) is not that of one element");
}

static void scalars_on_the_device_are_checked(void **state) {
    small_gemm *gemm = *state;
    gx_tensor scalar = matrix_of(gemm->a_data, GX_I8, 1, 1);
    gemm->desc.alpha = &scalar;
    assert_refused(gemm, "alpha: dtype i8 is not supported for i8 by i8; it may be i32 or i64");
    scalar = matrix_of(NULL, GX_I32, 1, 1);
    assert_refused(gemm, "alpha: data is NULL");
    scalar.data = gemm->d_data + 1;
    assert_refused(gemm, "D overlaps alpha");
    gemm->desc.alpha = NULL;
    gemm->desc.beta = &scalar;
    assert_refused(gemm, "beta: it is on the device, but there is no C");
}

static void a_plan_reads_such_a_scalar_at_each_run(void **state) {
    small_gemm *gemm = *state;
    const gx_tensor alpha = matrix_of(NULL, GX_I32, 1, 1);
    gemm->desc.alpha = &alpha;
    gx_plan *plan;
    assert_ok(gx_gemm_plan(gemm->context, &gemm->desc, &plan));
    static char workspace[1 << 16];
    for (int32_t value = -1; value <= 2; value++) {
        const gx_gemm_buffers buffers = {
            .a = gemm->a_data, .b = gemm->b_data, .d = gemm->d_data, .alpha = &value};
        assert_ok(gx_gemm_run(plan, &buffers, workspace, sizeof workspace, NULL));
        assert_d_is(gemm, value * SMALL_PRODUCT);
    }
    gx_plan_destroy(plan);
}

static void pointer_arrays_are_checked(void **state) {
    small_gemm *gemm = *state;
    gemm->desc.pointer_arrays = 16;
    assert_refused(gemm, "pointer_arrays: 0x10");
    gemm->desc.pointer_arrays = GX_POINTERS_C;
    assert_refused(gemm, "it names C, which is absent");
    void *addresses[] = {gemm->d_data, (char *)(gemm->d_data + 100) + 1};
    gemm->d = (gx_tensor){addresses, GX_I32, .rank = 3, .shape = {2, SMALL_M, SMALL_N}};
    gemm->desc.pointer_arrays = GX_POINTERS_D;
    assert_refused(gemm, "D: address 1 of its array");
    gemm->d.data = (char *)addresses + 4;
    assert_refused(gemm, "is not a multiple of 8");
}

static void int8x4_is_checked(void **state) {
    small_gemm *gemm = *state;
    gemm->a.layout = GX_INT8X4;
    assert_refused(gemm, "A: k is 6, but layout GX_INT8X4 needs a multiple of 4");
    gemm->a.shape[1] = gemm->b.shape[0] = 4;
    gemm->a.strides[1] = SMALL_M - 1;
    assert_refused(gemm, "ld, at least 4");
    gemm->a.strides[1] = 0;
    gemm->a.data = gemm->d_data;
    assert_refused(gemm, "D overlaps A");
    gemm->a.dtype = GX_F16;
    assert_refused(gemm, "needs the dtype i8 or u8");
    gemm->a = matrix_of(gemm->a_data, GX_I8, SMALL_M, 4);
    gemm->d.layout = GX_INT8X4;
    assert_refused(gemm, "D: layout GX_INT8X4");
}

/* Row i of A is 10 i + 1, ..., 10 i + 8, and B picks one term for each column. */
static void the_reference_reads_int8x4(NO_STATE) {
    int8_t a[] = {1, 2, 3, 4, 11, 12, 13, 14, 0, 0, 0, 0, 5, 6, 7, 8, 15, 16, 17, 18};
    int8_t b[] = {0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0};
    int32_t d[4];
    const gx_gemm_desc desc = {
        .a = &(gx_tensor){a, GX_I8, GX_INT8X4, .rank = 2, .shape = {2, 8}, .strides = {0, 3}},
        .b = &(gx_tensor){b, GX_I8, GX_INT8X4, .rank = 2, .shape = {8, 2}},
        .d = &(gx_tensor){(void *[]){d}, GX_I32, .rank = 2, .shape = {2, 2}},
        .pointer_arrays = GX_POINTERS_D};
    assert_ok(gx_gemm_reference(&desc));
    assert_memory_equal(d, ((int32_t[]){2, 7, 12, 17}), sizeof d);
}

static void zero_point_tensors_must_match_their_operand(void **state) {
    small_gemm *gemm = *state;
    gx_tensor zero_points = matrix_of(gemm->a_data, GX_U8, SMALL_M, 1);
    gemm->desc.a_zero_point = &zero_points;
    assert_refused(gemm, "a_zero_point: dtype u8 is not i8");
    zero_points = matrix_of(gemm->a_data, GX_I8, 1, SMALL_K);
    assert_refused(gemm, "a_zero_point: shape (1, 6) does not broadcast to (4, 1)");
}

static void an_unknown_algorithm_lists_the_known_ones(void **state) {
    small_gemm *gemm = *state;
    gemm->desc.algorithm = "cpu.abacus";
    assert_refused(gemm, "cpu.abacus");
    assert_contains(gx_last_error(), gx_gemm_algorithm(gemm->context, 0)->name);
}

static void an_empty_output_succeeds_without_memory(void **state) {
    small_gemm *gemm = *state;
    gemm->a = matrix_of(NULL, GX_I8, 0, SMALL_K);
    gemm->d = matrix_of(NULL, GX_I32, 0, SMALL_N);
    assert_ok(small_gemm_run(gemm));
    gemm->a = (gx_tensor){.dtype = GX_I8, .rank = 3, .shape = {0, SMALL_M, SMALL_K}};
    gemm->d = (gx_tensor){
        .data = gemm->d_data, .dtype = GX_I32, .rank = 3, .shape = {0, SMALL_M, SMALL_N}};
    assert_ok(small_gemm_run(gemm));
    assert_d_is(gemm, UNWRITTEN);
}

static void c_is_not_read_when_beta_is_zero(void **state) {
    small_gemm *gemm = *state;
    const gx_tensor c = matrix_of(NULL, GX_I32, SMALL_M, SMALL_N);
    gemm->desc.c = &c;
    gemm->desc.beta = SCALAR(0);
    assert_ok(small_gemm_run(gemm));
    assert_d_is(gemm, SMALL_PRODUCT);
}

static void a_and_b_are_not_read_when_alpha_is_zero(void **state) {
    small_gemm *gemm = *state;
    gemm->a.data = gemm->b.data = NULL;
    gemm->desc.c = &gemm->d;
    gemm->desc.alpha = SCALAR(0);
    gemm->desc.beta = SCALAR(7);
    assert_ok(small_gemm_run(gemm));
    assert_d_is(gemm, 7 * UNWRITTEN);
}

static void a_c_of_one_dimension_is_a_bias(void **state) {
    small_gemm *gemm = *state;
    int64_t bias[SMALL_N] = {0, 100, 200, 300, 400};
    gemm->desc.c = &(gx_tensor){.data = bias, .dtype = GX_I64, .rank = 1, .shape = {SMALL_N}};
    assert_ok(small_gemm_run(gemm));
    for (int i = 0; i < SMALL_M * SMALL_N; i++)
        assert_int_equal(gemm->d_data[i], SMALL_PRODUCT + bias[i % SMALL_N]);
}

static void an_output_may_not_overlap_itself(void **state) {
    small_gemm *gemm = *state;
    gemm->d.layout = GX_STRIDED;
    gemm->d.strides[1] = 1;
    assert_refused(gemm, "overlap itself");
    gemm->d.strides[0] = SMALL_N - 1;
    assert_refused(gemm, "overlap itself");
    gemm->d.strides[0] = 5; /* the rows interleave, but never meet */
    gemm->d.strides[1] = 4;
    assert_ok(small_gemm_run(gemm));
}

static void an_output_may_not_overlap_an_input(void **state) {
    small_gemm *gemm = *state;
    gx_tensor c = gemm->d;
    gemm->desc.c = &c;
    c.data = gemm->d_data + 1;
    assert_refused(gemm, "D overlaps C");
    c.data = gemm->d_data;
    c.layout = GX_COLUMN_MAJOR;
    assert_refused(gemm, "D overlaps C");
    gemm->desc.c = NULL;
    gemm->b.data = (char *)&gemm->d_data[SMALL_M * SMALL_N] - 1;
    assert_refused(gemm, "D overlaps B");
}

/* As in LAPACK's A22 -= A21 A12: the address ranges interleave, and no element is shared. */
static void disjoint_blocks_of_one_array_are_accepted(void **state) {
    enum { LD = 16, A_COLUMN = 0, C_COLUMN = 2, D_COLUMN = 8 };
    small_gemm *gemm = *state;
    for (ptrdiff_t row = 0; row < SMALL_M; row++)
        memset(&gemm->d_data[row * LD + A_COLUMN], 2, SMALL_K);
    gemm->a.data = &gemm->d_data[A_COLUMN];
    gemm->a.strides[0] = LD * sizeof(int32_t);
    gemm->d.data = &gemm->d_data[D_COLUMN];
    gemm->d.strides[0] = LD;
    gx_tensor c = gemm->d;
    c.data = &gemm->d_data[C_COLUMN];
    gemm->desc.c = &c;
    gemm->desc.alpha = SCALAR(-1);
    assert_ok(small_gemm_run(gemm));
    for (int row = 0; row < SMALL_M; row++)
        for (int col = 0; col < SMALL_N; col++)
            assert_int_equal(gemm->d_data[row * LD + D_COLUMN + col], UNWRITTEN - SMALL_PRODUCT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        small_gemm_test(missing_arguments_are_named),
        small_gemm_test(an_unsupported_type_lists_those_that_work),
        small_gemm_test(float_types_must_go_together),
        small_gemm_test(scalars_must_suit_the_sums),
        small_gemm_test(floats_take_no_zero_points),
        small_gemm_test(only_a_dtype_that_b_may_have_is_packed),
        small_gemm_test(shapes_that_disagree_are_shown),
        small_gemm_test(batches_must_broadcast_to_those_of_d),
        small_gemm_test(a_bad_stride_names_its_operand),
        small_gemm_test(an_address_must_be_aligned_to_its_element),
        small_gemm_test(reserved_fields_must_be_zero_even_after_a_cached_call),
        small_gemm_test(scalars_are_checked),
        small_gemm_test(scalars_on_the_device_are_checked),
        small_gemm_test(a_plan_reads_such_a_scalar_at_each_run),
        small_gemm_test(pointer_arrays_are_checked),
        small_gemm_test(int8x4_is_checked),
        cmocka_unit_test(the_reference_reads_int8x4),
        small_gemm_test(zero_point_tensors_must_match_their_operand),
        small_gemm_test(an_unknown_algorithm_lists_the_known_ones),
        small_gemm_test(an_empty_output_succeeds_without_memory),
        small_gemm_test(c_is_not_read_when_beta_is_zero),
        small_gemm_test(a_and_b_are_not_read_when_alpha_is_zero),
        small_gemm_test(a_c_of_one_dimension_is_a_bias),
        small_gemm_test(an_output_may_not_overlap_itself),
        small_gemm_test(an_output_may_not_overlap_an_input),
        small_gemm_test(disjoint_blocks_of_one_array_are_accepted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
