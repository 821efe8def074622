#include "common/pool_spec.h"
#include "common/util.h"
#include "profile/ck_calls.h"

static void read_lists(ck_arguments *given, pool_spec *spec) {
    const struct {
        const char *name;
        int64_t *values, least;
    } lists[] = {{"--length", spec->shape, 1},   {"--wsize", spec->window, 1},
                 {"--wstride", spec->stride, 1}, {"--wdilation", spec->dilation, 1},
                 {"--pad1", spec->before, 0},    {"--pad2", spec->after, 0}};
    bool is_given[COUNT(lists)] = {0};
    while (given->next < given->end) {
        const int which = FIND_NAME("an option of this operation", *given->next++, lists);
        is_given[which] = true;
        for (int i = 0; i < spec->rank - (which == 0 ? 0 : 2); i++)
            lists[which].values[i] =
                ck_integer(given, lists[which].name, lists[which].least, INT32_MAX);
    }
    for (int i = 0; i < COUNT(lists); i++)
        if (!is_given[i])
            fatal(EXIT_BAD_INPUT, "%s is missing; see gemmex ck --help", lists[i].name);
}

void ck_read_pool(int operation, ck_arguments *given, ck_request *request) {
    static const gx_dtype dtypes[][6] = {[GX_POOL_FORWARD] = {GX_F32, GX_BF16, GX_F16, GX_I8},
                                         [GX_POOL_BACKWARD] = {GX_F16, GX_F32, [5] = GX_BF16}};
    pool_spec spec = {.pass = operation == CK_FORWARD_2D ? GX_POOL_FORWARD : GX_POOL_BACKWARD,
                      .channels_last = true,
                      .rank = operation == CK_BACKWARD_3D ? 5 : 4};
    const int64_t dtype = ck_integer(given, "dtype", 0, COUNT(dtypes[0]) - 1);
    if ((spec.dtype = dtypes[spec.pass][dtype]) == GX_NO_DTYPE)
        fatal(EXIT_BAD_INPUT, "dtype: this operation has no %d; see gemmex ck --help", (int)dtype);
    ck_read_manner(given, request);
    const bool has_indices =
        spec.pass == GX_POOL_BACKWARD || ck_integer(given, "return_index", 0, 1);
    spec.indices = pool_indices_parse(has_indices ? "buffer" : "none");
    read_lists(given, &spec);
    gx_tensor tensors[POOL_OPERANDS];
    ck_add_call(request, &(gx_call){.kind = (gx_call_kind)(GX_CALL_MAX_POOL + spec.pass),
                                    .pool = pool_spec_describe(&spec, NULL, tensors)});
}
