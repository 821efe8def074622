#include "harness.h"

#include <gemmex/tuning.h>
#include <stdlib.h>
#include <string.h>

/* What is read must be written as a file that reads back to the same. */
static void check(const char *path) {
    gx_tuning *first, *second;
    const char *text, *again;
    if (gx_tuning_read(path, &first) != GX_OK)
        return;
    if (gx_tuning_text(first, &text) != GX_OK ||
        gx_tuning_read(file_holding(text, (const uint8_t *)"", 0), &second) != GX_OK ||
        gx_tuning_text(second, &again) != GX_OK || strcmp(text, again) != 0)
        abort();
    gx_tuning_destroy(first);
    gx_tuning_destroy(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check(file_holding("", data, size));
    check(file_holding("gemmex-tuning 1\nhardware any\n", data, size));
    return 0;
}
