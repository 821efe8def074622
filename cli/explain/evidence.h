/* A product's operands and its true result, as doubles, which hold every integer here exactly. */
#ifndef CLI_EXPLAIN_EVIDENCE_H
#define CLI_EXPLAIN_EVIDENCE_H

#include "operand_files.h"

typedef struct factor {
    gx_dtype dtype;
    /* A's rows or B's columns, each of k terms; and a zero point for each. */
    int64_t lines;
    double *terms, *zeros;
    bool has_zeros;
} factor;

typedef struct evidence {
    gx_context *context;
    int64_t m, n, k;
    factor a, b;
    bool is_integer;
    double *exact;  /* m x n, as are the others */
    double *spread; /* of a float product: the norm of each sum's terms */
} evidence;

/* One result that is being judged. */
typedef struct suspect {
    const evidence *of;
    double *values;
    print_error rounding; /* of its dtype and its printing */
    int64_t wrong_count;
    /* Some wrong elements and some others, on which most guesses fail at once. */
    int sample_count;
    int64_t samples[96];
} suspect;

/* A line of words, which is empty until something is added. */
typedef struct sentence {
    char text[2048];
} sentence;

void add_words(sentence *to, const char *format, ...) __attribute__((format(printf, 2, 3)));

double *allocate_doubles(int64_t count);

evidence gather_evidence(gx_context *context, const factors *given);
void free_evidence(const evidence *self);

/* The factor's terms less their zero points. Release them with free. */
double *centred_terms(const factor *self, int64_t k);
/* The m x n product of the first `k` of such terms, likewise. */
double *product_of(const evidence *self, const double *a, const double *b, int64_t k);

suspect suspect_of(const evidence *of, const host_array *result, print_error printing);

/* Whether the suspect's element is `value`: exactly, or for floats within a sum's usual error. */
bool agrees(const suspect *self, int64_t index, double value);
bool all_agree(const suspect *self, const double *values);

static inline bool is_wrong(const suspect *self, int64_t index) {
    return !agrees(self, index, self->of->exact[index]);
}

#endif
