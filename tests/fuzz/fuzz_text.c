#include "harness.h"

/* The first two bytes choose the options. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    const operand_options options = {.a_type = data[0] % (GX_C128 + 1),
                                     .m = data[1] & 3,
                                     .n = data[1] >> 2 & 3,
                                     .k = data[1] >> 4 & 3,
                                     .is_column_major = data[1] >> 7};
    read_as_operands(file_holding("", data + 2, size - 2), &options);
    return 0;
}
