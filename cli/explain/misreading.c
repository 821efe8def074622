/* Faults in how the operands were read or the result was written. They combine, so each guess is
 * one choice from every list. */
#include "common/util.h"
#include "explain/causes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FAULTS = 3, MOST_FULL_CHECKS = 24, QUAD = 4 };

/* Orders of a factor's elements in memory: with k contiguous, with k outermost, and int8x4. */
typedef enum order { ALONG_K, ACROSS_K, QUADS } order;

typedef struct misorder {
    order stored, read;
} misorder;

static const misorder misorders[] = {{ALONG_K, ALONG_K},
                                     {ACROSS_K, QUADS},
                                     {ALONG_K, QUADS},
                                     {ALONG_K, ACROSS_K},
                                     {ACROSS_K, ALONG_K}};

static const struct narrowing {
    const char *words;
    double lowest, count;
    bool saturates;
} narrowings[] = {{NULL, 0, 0, false},
                  {"the result was wrapped to int8", -0x1p7, 0x1p8, false},
                  {"the result was saturated to int8", -0x1p7, 0x1p8, true},
                  {"the result was wrapped to uint8", 0, 0x1p8, false},
                  {"the result was wrapped to int16", -0x1p15, 0x1p16, false},
                  {"the result was saturated to int16", -0x1p15, 0x1p16, true},
                  {"the result was wrapped to int32", -0x1p31, 0x1p32, false}};

/* The choices for A, then for B, then for D. A choice of 0 is no fault. */
enum {
    ORDER,
    SIGN,
    DROPPED_ZERO,
    WRAPPED_TERMS,
    PER_FACTOR,
    D_ORDER = 2 * PER_FACTOR,
    NARROWING,
    CHOICES
};
typedef int guess[CHOICES];

static double narrowed(double value, const struct narrowing *how) {
    if (how->saturates)
        return fmin(fmax(value, how->lowest), how->lowest + how->count - 1);
    return how->words ? value - floor((value - how->lowest) / how->count) * how->count : value;
}

static int options_for(const evidence *of, int choice) {
    const factor *own = choice < PER_FACTOR ? &of->a : &of->b;
    if (choice >= D_ORDER)
        return choice == NARROWING      ? (of->is_integer ? COUNT(narrowings) : 1)
               : of->m > 1 && of->n > 1 ? 3
                                        : 1;
    if (choice % PER_FACTOR == ORDER)
        return own->lines > 1 && of->k > 1 ? COUNT(misorders) : 1;
    return 1 + (choice % PER_FACTOR == SIGN ? own->dtype == GX_I8 || own->dtype == GX_U8
                                            : own->has_zeros);
}

static bool is_possible(const evidence *of, const guess choices) {
    for (int first = 0; first < D_ORDER; first += PER_FACTOR)
        if (misorders[choices[first + ORDER]].read == QUADS &&
            (of->k % QUAD != 0 || !of->is_integer))
            return false;
    return true;
}

static double term_of(const factor *self, const int *choices, int64_t k, int64_t line, int64_t p) {
    const misorder way = misorders[choices[ORDER]];
    const int64_t place = way.read == ALONG_K ? line * k + p
                          : way.read == ACROSS_K
                              ? p * self->lines + line
                              : p % QUAD + QUAD * (line + p / QUAD * self->lines);
    double term =
        self->terms[way.stored == ALONG_K ? place : place % self->lines * k + place / self->lines];
    if (choices[SIGN])
        term += term < 0 ? 256 : term > INT8_MAX ? -256 : 0;
    term -= choices[DROPPED_ZERO] ? 0 : self->zeros[line];
    return choices[WRAPPED_TERMS] ? narrowed(term, &narrowings[1]) : term;
}

/* Which of the product's elements is found at `index`. */
static int64_t source_of(const evidence *of, const guess choices, int64_t index) {
    if (choices[D_ORDER] == 0)
        return index;
    return choices[D_ORDER] == 1 ? index % of->m * of->n + index / of->m
                                 : index % of->n * of->m + index / of->n;
}

static bool fits_samples(const suspect *result, const guess choices) {
    const evidence *of = result->of;
    for (int i = 0; i < result->sample_count; i++) {
        const int64_t source = source_of(of, choices, result->samples[i]);
        double sum = 0;
        for (int64_t p = 0; p < of->k; p++)
            sum += term_of(&of->a, choices, of->k, source / of->n, p) *
                   term_of(&of->b, choices + PER_FACTOR, of->k, source % of->n, p);
        if (!agrees(result, result->samples[i], narrowed(sum, &narrowings[choices[NARROWING]])))
            return false;
    }
    return true;
}

static double *terms_of(const factor *self, const int *choices, int64_t k) {
    double *terms = allocate_doubles(self->lines * k);
    for (int64_t line = 0; line < self->lines; line++)
        for (int64_t p = 0; p < k; p++)
            terms[line * k + p] = term_of(self, choices, k, line, p);
    return terms;
}

static bool fits_all(const suspect *result, const guess choices) {
    const evidence *of = result->of;
    double *a = terms_of(&of->a, choices, of->k),
           *b = terms_of(&of->b, choices + PER_FACTOR, of->k);
    double *product = product_of(of, a, b, of->k);
    bool fits = true;
    for (int64_t i = 0; i < of->m * of->n && fits; i++)
        fits =
            agrees(result, i,
                   narrowed(product[source_of(of, choices, i)], &narrowings[choices[NARROWING]]));
    free(a);
    free(b);
    free(product);
    return fits;
}

static void add_misorder(sentence *to, char name, bool is_square, const char *stored,
                         const char *read) {
    if (is_square)
        add_words(to, "%c was transposed, as when row-major and column-major are mixed up", name);
    else
        add_words(to, "%c was stored %s and read as %s", name, stored, read);
}

static void add_fault(sentence *to, const evidence *of, int choice, int option) {
    static const char *const orders[][3] = {{"row-major", "column-major", "int8x4"},
                                            {"column-major", "row-major", "int8x4"}};
    const bool is_b = choice >= PER_FACTOR;
    const factor *own = is_b ? &of->b : &of->a;
    const char name = is_b ? 'B' : 'A';
    if (choice == NARROWING)
        add_words(to, "%s", narrowings[option].words);
    else if (choice == D_ORDER)
        add_misorder(to, 'D', of->m == of->n, orders[0][option == 1], orders[0][option != 1]);
    else if (choice % PER_FACTOR == ORDER)
        add_misorder(to, name, own->lines == of->k && misorders[option].read != QUADS,
                     orders[is_b][misorders[option].stored], orders[is_b][misorders[option].read]);
    else if (choice % PER_FACTOR == SIGN)
        add_words(to, "%c's signedness was wrong: it was read as %s", name,
                  own->dtype == GX_I8 ? "uint8" : "int8");
    else if (choice % PER_FACTOR == DROPPED_ZERO)
        add_words(to, "%c's zero point was dropped", name);
    else
        add_words(to, "%c less its zero point was wrapped to int8", name);
}

static void add_guess(sentence *cause, const evidence *of, const guess choices) {
    sentence own = {""};
    for (int choice = 0; choice < CHOICES; choice++) {
        if (choices[choice] != 0) {
            add_words(&own, "%s", own.text[0] ? ", and " : "");
            add_fault(&own, of, choice, choices[choice]);
        }
    }
    if (!strstr(cause->text, own.text))
        add_words(cause, "%s%s", cause->text[0] ? "; or, with the same effect, " : "", own.text);
}

static bool advance(const evidence *of, guess choices) {
    for (int choice = 0; choice < CHOICES; choices[choice++] = 0)
        if (++choices[choice] < options_for(of, choice))
            return true;
    return false;
}

/* It gives all guesses with the fewest faults. */
bool find_misreading(const suspect *result, sentence *cause) {
    int full_checks = 0;
    for (int faults = 1; faults <= MOST_FAULTS && !cause->text[0]; faults++) {
        guess choices = {0};
        while (advance(result->of, choices) && full_checks < MOST_FULL_CHECKS) {
            int count = 0;
            for (int choice = 0; choice < CHOICES; choice++)
                count += choices[choice] != 0;
            if (count != faults || !is_possible(result->of, choices) ||
                !fits_samples(result, choices))
                continue;
            full_checks++;
            if (fits_all(result, choices))
                add_guess(cause, result->of, choices);
        }
    }
    return cause->text[0];
}
