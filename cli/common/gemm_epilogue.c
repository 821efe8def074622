#include "common/gemm_epilogue.h"

#include "common/gemm_spec.h"
#include "common/util.h"

#include <stdio.h>
#include <string.h>

static void add_step(gemm_epilogue *epilogue, const char *word) {
    if (epilogue->step_count == GX_MAX_STEPS)
        fatal(EXIT_BAD_INPUT, "--epilogue: at most %d steps may be given", GX_MAX_STEPS);
    for (gx_step_op op = GX_STEP_ADD; gx_step_name(op); op++) {
        /* The list has no way to give a clamp its limits. */
        if (op != GX_STEP_CLAMP && strcasecmp(word, gx_step_name(op)) == 0) {
            epilogue->steps[epilogue->step_count++] = op;
            return;
        }
    }
    fatal(EXIT_BAD_INPUT,
          "--epilogue: '%s' is not a_zero, b_zero, scales, blocks, bias, add, mul, relu, gelu, "
          "gelu_tanh, silu or layernorm",
          word);
}

static void add_word(gemm_epilogue *epilogue, const char *word) {
    static const char *const names[] = {"a_zero", "b_zero", "scales", "blocks", "bias"};
    bool *const flags[] = {&epilogue->a_zero, &epilogue->b_zero, &epilogue->scales,
                           &epilogue->blocks, &epilogue->bias};
    int place = 0;
    while (place < COUNT(names) && strcasecmp(word, names[place]) != 0)
        place++;
    if (place == COUNT(names)) {
        add_step(epilogue, word);
        return;
    }
    bool is_late =
        epilogue->step_count > 0 || (flags[place] == &epilogue->blocks && epilogue->scales);
    for (int later = place; later < COUNT(flags); later++)
        is_late |= *flags[later];
    if (is_late)
        fatal(EXIT_BAD_INPUT,
              "--epilogue: '%s' is out of place; the order is a_zero, b_zero, scales or blocks, "
              "bias, then steps",
              word);
    *flags[place] = true;
}

gemm_epilogue gemm_epilogue_parse(const char *text) {
    gemm_epilogue epilogue = {0};
    snprintf(epilogue.name, sizeof epilogue.name, "%s", text);
    do {
        const size_t length = strcspn(text, ",");
        char word[64];
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        add_word(&epilogue, word);
        text += length;
    } while (*text++ == ',');
    return epilogue;
}

void require_epilogue_for(const gemm_epilogue *epilogue, gemm_types types) {
    if (validate_empty(&(gemm_spec){.types = types, .epilogue = *epilogue}) != GX_OK)
        fatal(EXIT_BAD_INPUT, "--epilogue: '%s' on %s: %s", epilogue->name, types.name,
              gx_last_error());
}

gx_dtype epilogue_input_dtype(const gemm_types *types) {
    return gx_dtype_size(types->d) == 1 ? GX_F16 : types->d;
}
