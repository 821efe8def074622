#include "common/number.h"
#include "common/util.h"
#include "sweep/draw.h"

/* A kind without its dtypes and the layouts of its factors. */
typedef struct kind_pattern {
    gemm_kind kind;
    bool d_wide, c_wide; /* for integers: i64, and not i32 */
} kind_pattern;

enum { ALL_POINTERS = GX_POINTERS_A | GX_POINTERS_B | GX_POINTERS_C | GX_POINTERS_D };

static kind_pattern mixed_pattern(random_source *random) {
    kind_pattern pattern = {.kind.degenerate = true};
    gemm_kind *kind = &pattern.kind;
    pattern.d_wide = random_percent(random, 30);
    pattern.c_wide = random_percent(random, 50);
    kind->column_major[OP_C] = random_percent(random, 40);
    kind->column_major[OP_D] = random_percent(random, 25);
    kind->packed_b = random_percent(random, 20);
    if (random_percent(random, 40))
        kind->c = random_percent(random, 33) ? C_IS_D : C_APART;
    if (random_percent(random, 40)) {
        kind->a_zero = (zero_form)random_between(random, ZERO_NONE, ZERO_TENSOR);
        kind->b_zero = (zero_form)random_between(random, ZERO_NONE, ZERO_TENSOR);
    }
    kind->scalars_on_device = random_percent(random, 15);
    kind->grouped = random_percent(random, 15);
    if (random_percent(random, 25))
        kind->pointer_arrays = (unsigned)random_between(random, 1, ALL_POINTERS);
    kind->int8x4[OP_A] = random_percent(random, 10);
    kind->int8x4[OP_B] = random_percent(random, 10);
    return pattern;
}

/* The four patterns before these are plain: a row-major D and nothing else. */
static const kind_pattern covering[COVERING_KINDS] = {
    [4] = {.kind = {.column_major[OP_D] = true, .degenerate = true}},
    {.kind = {.c = C_APART}},
    {.kind = {.c = C_IS_D, .a_zero = ZERO_SCALAR, .b_zero = ZERO_SCALAR}},
    {.d_wide = true},
    {{.c = C_APART, .column_major[OP_C] = true, .a_zero = ZERO_TENSOR, .b_zero = ZERO_TENSOR},
     .d_wide = true},
    {.kind = {.packed_b = true, .b_zero = ZERO_TENSOR}},
    {{.column_major[OP_D] = true, .c = C_APART, .a_zero = ZERO_TENSOR, .b_zero = ZERO_SCALAR},
     .c_wide = true},
    {{.packed_b = true, .c = C_IS_D, .a_zero = ZERO_SCALAR, .degenerate = true}, .d_wide = true},
    {.kind = {.c = C_IS_D,
              .pointer_arrays = ALL_POINTERS,
              .scalars_on_device = true,
              .degenerate = true}},
    {.kind = {.c = C_APART, .grouped = true}}};

/* Types that are likely to share a kernel's main loop. Taking turns at these, and not at single
 * types, keeps fp8's twenty combinations from crowding out f32's one. */
static bool same_family(const gemm_types *one, const gemm_types *other) {
    if (one->a != other->a || one->math != other->math)
        return false;
    return is_integer(one->a) ? one->b == other->b
                              : gx_dtype_size(one->b) == gx_dtype_size(other->b);
}

static bool starts_family(const gemm_type_list *list, int index) {
    for (int earlier = 0; earlier < index; earlier++)
        if (same_family(&list->types[earlier], &list->types[index]))
            return false;
    return true;
}

int count_families(const gemm_type_list *list) {
    int count = 1;
    for (int i = 1; i < list->count; i++)
        count += starts_family(list, i);
    return count;
}

static gemm_type_list family_members(const gemm_type_list *list, int family) {
    int first = 0;
    while (!starts_family(list, first) || family-- > 0)
        first++;
    gemm_type_list members = {.count = 1, .types = {list->types[first]}};
    for (int i = first + 1; i < list->count; i++)
        if (same_family(&list->types[first], &list->types[i]))
            members.types[members.count++] = list->types[i];
    return members;
}

static void drop_impossible_forms(gemm_kind *kind) {
    for (operand op = OP_A; op <= OP_B; op++)
        kind->int8x4[op] &= is_integer(kind->dtypes[OP_A]) && !kind->grouped;
    if (kind->packed_b) {
        kind->int8x4[OP_B] = false;
        kind->pointer_arrays &= ~(unsigned)GX_POINTERS_B;
    }
    if (kind->c != C_APART)
        kind->pointer_arrays &= ~(unsigned)GX_POINTERS_C;
    if (kind->c == C_IS_D && kind->pointer_arrays & GX_POINTERS_D)
        kind->pointer_arrays |= GX_POINTERS_C;
    if (kind->grouped)
        kind->pointer_arrays = 0; /* its members are cut out of strided tensors */
}

gemm_kind draw_kind(random_source random, const gemm_type_list *types, int index) {
    random_source own = random_fork(random, (uint64_t)index);
    const kind_pattern pattern = index < COVERING_KINDS ? covering[index] : mixed_pattern(&own);
    gemm_kind kind = pattern.kind;

    /* Families take turns, and each moves on to another layout and member in every round. */
    const int families = count_families(types), round = index / families;
    const int family = (int)((index + random_between(&random, 0, families - 1)) % families);
    const int64_t layout = round + family + random_between(&random, 0, 3);
    kind.column_major[OP_A] = layout & 2;
    kind.column_major[OP_B] = layout & 1;

    const gemm_type_list members = family_members(types, family);
    const int last = members.count - 1;
    const gemm_types *for_d = &members.types[pattern.d_wide ? last : 0];
    const gemm_types *for_c = &members.types[pattern.c_wide ? last : 0];
    if (!is_integer(for_d->a)) {
        random = random_fork(random, (uint64_t)family);
        for_d = &members.types[(round + round / 4 + random_between(&random, 0, last)) % (last + 1)];
        for_c = &members.types[random_between(&own, 0, last)];
        kind.a_zero = kind.b_zero = ZERO_NONE;
        /* Real types must ignore these. */
        kind.conjugate_a = random_percent(&own, is_complex(for_d->a) ? 50 : 10);
        kind.conjugate_b = random_percent(&own, is_complex(for_d->a) ? 50 : 10);
    }
    kind.dtypes[OP_A] = kind.dtypes[OP_A_ZERO] = for_d->a;
    kind.dtypes[OP_B] = kind.dtypes[OP_B_ZERO] = for_d->b;
    kind.dtypes[OP_C] = for_c->d;
    kind.dtypes[OP_D] = for_d->d;
    kind.math = for_d->math;
    drop_impossible_forms(&kind);
    return kind;
}
