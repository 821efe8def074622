#include "models.h"

#include "common/util.h"

static const int64_t token_counts[] = {1, 7, 48, 300, 1500, 8192};

static const struct model {
    int64_t width, projected, hidden; /* `projected` is queries, keys and values together */
    int64_t heads, context;
    bool generates;      /* so that a few tokens attend to a whole context */
    const char *weights; /* their layout */
} models[] = {{768, 2304, 3072, 12, 512, false, "NT"},    /* BERT-base */
              {768, 2304, 3072, 12, 1024, true, "NN"},    /* GPT-2 */
              {1280, 3840, 5120, 20, 1500, true, "NT"},   /* Whisper large */
              {4096, 6144, 14336, 32, 2048, true, "NT"}}; /* Llama 3 8B, with a short context */

static bool is_same(const gemm_spec *one, const gemm_spec *other) {
    return one->batch == other->batch && one->m == other->m && one->n == other->n &&
           one->k == other->k && one->layout.name == other->layout.name;
}

static int add_new(gemm_spec *specs, int count, gemm_spec added) {
    for (int i = 0; i < count; i++)
        if (is_same(&specs[i], &added))
            return count;
    specs[count] = added;
    return count + 1;
}

/* Attention is that of one sequence. */
static int add_layer(gemm_spec *specs, int count, const struct model *of, int64_t tokens) {
    const gemm_layout weights = gemm_layout_parse(of->weights);
    const int64_t queries = min64(tokens, of->context), head = of->width / of->heads;
    const int64_t keys = of->generates ? of->context : queries;
    const gemm_spec products[] = {
        {1, tokens, of->projected, of->width, .layout = weights},
        {of->heads, queries, keys, head, .layout = gemm_layout_parse("NT")},
        {of->heads, queries, head, keys, .layout = gemm_layout_parse("NN")},
        {1, tokens, of->width, of->width, .layout = weights},
        {1, tokens, of->hidden, of->width, .layout = weights},
        {1, tokens, of->width, of->hidden, .layout = weights}};
    _Static_assert(COUNT(products) * COUNT(models) * COUNT(token_counts) <= MOST_MODEL_PRODUCTS,
                   "the list must fit");
    for (int i = 0; i < COUNT(products); i++)
        count = add_new(specs, count, products[i]);
    return count;
}

int list_model_products(int64_t most_tokens, gemm_spec specs[MOST_MODEL_PRODUCTS]) {
    int count = 0;
    for (int model = 0; model < COUNT(models); model++)
        for (int i = 0; i < COUNT(token_counts) && token_counts[i] <= most_tokens; i++)
            count = add_layer(specs, count, &models[model], token_counts[i]);
    return count;
}
