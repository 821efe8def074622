/* The products of real networks. */
#ifndef BENCH_MODELS_H
#define BENCH_MODELS_H

#include "common/gemm_spec.h"

enum { MOST_MODEL_PRODUCTS = 160 };

/* Sets the sizes and layout of each distinct product with up to so many tokens. Returns how many.
 */
int list_model_products(int64_t most_tokens, gemm_spec specs[MOST_MODEL_PRODUCTS]);

#endif
