#include "harness.h"

/* The last byte chooses a dtype to convert to, or none. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size > 0)
        read_as_operands(file_holding("\x93NUMPY", data, size - 1),
                         &(operand_options){.a_type = data[size - 1] % (GX_C128 + 1)});
    return 0;
}
