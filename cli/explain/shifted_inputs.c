/* A few inputs that the other side had one step higher or lower, as after rounding a tie otherwise.
 * Each adds one term of the other factor to a whole row or column of the result. */
#include "common/random.h"
#include "common/util.h"
#include "explain/causes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHIFTS = 64, MOST_SEARCHED = 3, SPARE_BITS = 6, MOST_PROBES = 1 << 26 };

typedef struct shift {
    int64_t line, p;
    int step;
    bool is_in_b;
} shift;

typedef struct search {
    const evidence *of;
    double *errors;    /* m x n: what the shifts so far leave unexplained */
    double *terms[2];  /* of A and B, less their zero points, with those shifts */
    bool *is_left_out; /* rows, while the columns are solved */
    int64_t probes;
    int count;
    shift shifts[MOST_SHIFTS];
} search;

/* One line's errors, as a sum of a few of the other factor's k vectors. */
typedef struct equations {
    int64_t count, k;
    const double *terms; /* count x k */
    const bool *is_left_out;
    double *errors;
} equations;

static bool counts(const equations *self, int64_t i) {
    return !self->is_left_out || !self->is_left_out[i];
}

static bool is_solved(const equations *self) {
    for (int64_t i = 0; i < self->count; i++)
        if (counts(self, i) && self->errors[i] != 0)
            return false;
    return true;
}

static void take_away(const equations *self, shift found) {
    for (int64_t i = 0; i < self->count; i++)
        self->errors[i] -= found.step * self->terms[i * self->k + found.p];
}

/* With many equations the vectors are nearly orthogonal, so the best one at a time will do. */
static int solve_greedily(const equations *self, shift *found, int room) {
    double *fits = allocate_doubles(2 * self->k), *norms = fits + self->k;
    int count = 0;
    for (double gain = 1; count < room && gain > 0 && !is_solved(self);) {
        memset(fits, 0, 2 * (size_t)self->k * sizeof *fits);
        for (int64_t i = 0; i < self->count; i++) {
            for (int64_t p = 0; p < self->k && counts(self, i); p++) {
                fits[p] += self->errors[i] * self->terms[i * self->k + p];
                norms[p] += self->terms[i * self->k + p] * self->terms[i * self->k + p];
            }
        }
        gain = 0;
        for (int64_t p = 0; p < self->k; p++) {
            if (2 * fabs(fits[p]) - norms[p] > gain) {
                gain = 2 * fabs(fits[p]) - norms[p];
                found[count] = (shift){.p = p, .step = fits[p] > 0 ? 1 : -1};
            }
        }
        if (gain > 0)
            take_away(self, found[count++]);
    }
    free(fits);
    const bool solved = is_solved(self);
    for (int i = 0; i < count; i++)
        take_away(self, (shift){.p = found[i].p, .step = -found[i].step});
    return solved ? count : 0;
}

typedef struct hashed {
    uint64_t hash;
    int64_t signed_p; /* 2 p, plus 1 for a step down */
} hashed;

static int compare_hashes(const void *one, const void *other) {
    const uint64_t first = ((const hashed *)one)->hash, second = ((const hashed *)other)->hash;
    return (first > second) - (first < second);
}

/* With few, every choice is tried, as a random projection that adds as the vectors do. */
static int solve_by_search(const equations *self, shift *found, int64_t *probes) {
    const int64_t options = 2 * self->k;
    hashed *table = allocate_or_exit((size_t)(options + 1) * sizeof *table);
    for (int64_t option = 0; option <= options; option++)
        table[option] = (hashed){0, option < options ? option : -1};
    random_source random = {1};
    uint64_t wanted = 0;
    for (int64_t i = 0; i < self->count; i++) {
        const uint64_t weight = counts(self, i) ? random_bits(&random) : 0;
        wanted += weight * (uint64_t)(int64_t)self->errors[i];
        for (int64_t option = 0; option < options; option++)
            table[option].hash +=
                weight *
                (uint64_t)((int64_t)self->terms[i * self->k + option / 2] * (option % 2 ? -1 : 1));
    }
    qsort(table, (size_t)options + 1, sizeof *table, compare_hashes);
    int best = 0;
    for (int64_t first = 0; first <= options && (*probes += options) < MOST_PROBES; first++) {
        for (int64_t second = first; second <= options; second++) {
            const hashed rest = {wanted - table[first].hash - table[second].hash, 0};
            const hashed *third =
                bsearch(&rest, table, (size_t)options + 1, sizeof *table, compare_hashes);
            const int64_t picks[] = {table[first].signed_p, table[second].signed_p,
                                     third ? third->signed_p : 0};
            const int count = (picks[0] >= 0) + (picks[1] >= 0) + (picks[2] >= 0);
            if (!third || (best > 0 && count >= best))
                continue;
            best = 0;
            for (int i = 0; i < MOST_SEARCHED; i++)
                if (picks[i] >= 0)
                    found[best++] = (shift){.p = picks[i] / 2, .step = picks[i] % 2 ? -1 : 1};
        }
    }
    free(table);
    return best;
}

/* Whether so many shifts could not have matched these equations by chance. */
static bool is_convincing(const equations *self, int shifts) {
    double bits = 0;
    for (int64_t i = 0; i < self->count; i++) {
        double largest = 0;
        for (int64_t p = 0; p < self->k && counts(self, i); p++)
            largest = fmax(largest, fabs(self->terms[i * self->k + p]));
        bits += log2(2 * largest + 1);
    }
    return bits >= shifts * log2(2 * (double)self->k) - log2(tgamma(shifts + 1)) + SPARE_BITS;
}

static bool solve_line(search *self, bool is_in_b, int64_t line) {
    const evidence *of = self->of;
    const int64_t count = is_in_b ? of->m : of->n, step = is_in_b ? of->n : 1;
    double *errors = self->errors + (is_in_b ? line : line * of->n);
    const equations own = {count, of->k, self->terms[!is_in_b], is_in_b ? self->is_left_out : NULL,
                           allocate_doubles(count)};
    for (int64_t i = 0; i < count; i++)
        own.errors[i] = errors[i * step];
    shift found[MOST_SHIFTS] = {0};
    int shifts = 0;
    if (!is_solved(&own) && (shifts = solve_greedily(&own, found, MOST_SHIFTS / 2)) == 0)
        shifts = solve_by_search(&own, found, &self->probes);
    const bool is_taken =
        shifts > 0 && self->count + shifts <= MOST_SHIFTS && is_convincing(&own, shifts);
    for (int i = 0; i < shifts && is_taken; i++) {
        take_away(&own, found[i]);
        self->terms[is_in_b][line * of->k + found[i].p] += found[i].step;
        self->shifts[self->count++] = (shift){line, found[i].p, found[i].step, is_in_b};
    }
    for (int64_t i = 0; i < count; i++)
        errors[i * step] = own.errors[i];
    const bool solved = is_solved(&own);
    free(own.errors);
    return solved;
}

typedef enum blamed { B_ALONE, A_ALONE, BOTH } blamed;

static bool solve(search *self, const suspect *result, blamed who) {
    const evidence *of = self->of;
    for (int64_t row = 0; row < of->m; row++) {
        int64_t wrong = 0;
        for (int64_t i = row * of->n; i < (row + 1) * of->n; i++) {
            self->errors[i] = result->values[i] - of->exact[i];
            if (!(fabs(self->errors[i]) <= MOST_SHIFTS * 512) ||
                self->errors[i] != trunc(self->errors[i]))
                return false;
            wrong += self->errors[i] != 0;
        }
        self->is_left_out[row] = who == A_ALONE || (who == BOTH && 4 * wrong > 3 * of->n);
    }
    for (int64_t column = 0; column < of->n && who != A_ALONE; column++)
        if (!solve_line(self, true, column))
            return false;
    for (int64_t row = 0; row < of->m; row++)
        if (!solve_line(self, false, row))
            return false;
    return true;
}

static int compare_shifts(const void *first, const void *second) {
    const shift *one = first, *other = second;
    const int64_t keys[][3] = {
        {one->is_in_b, one->is_in_b ? one->p : one->line, one->is_in_b ? one->line : one->p},
        {other->is_in_b, other->is_in_b ? other->p : other->line,
         other->is_in_b ? other->line : other->p}};
    for (int i = 0; i < 3; i++)
        if (keys[0][i] != keys[1][i])
            return keys[0][i] < keys[1][i] ? -1 : 1;
    return 0;
}

static void describe(search *self, sentence *cause) {
    qsort(self->shifts, (size_t)self->count, sizeof *self->shifts, compare_shifts);
    add_words(cause,
              "the product is exact for inputs that differ by one step in %d place%s, as when a "
              "tie is rounded another way:",
              self->count, self->count == 1 ? "" : "s");
    for (const shift *each = self->shifts; each < self->shifts + self->count; each++) {
        const double given = (each->is_in_b ? &self->of->b : &self->of->a)
                                 ->terms[each->line * self->of->k + each->p];
        add_words(cause, "%s %c[%" PRId64 "][%" PRId64 "] %g -> %g",
                  each == self->shifts ? "" : ",", each->is_in_b ? 'B' : 'A',
                  each->is_in_b ? each->p : each->line, each->is_in_b ? each->line : each->p, given,
                  given + each->step);
    }
}

bool find_shifted_inputs(const suspect *result, sentence *cause) {
    const evidence *of = result->of;
    search best = {.of = of};
    for (blamed who = B_ALONE; who <= BOTH && of->is_integer; who++) {
        search self = {of,
                       allocate_doubles(of->m * of->n),
                       {centred_terms(&of->a, of->k), centred_terms(&of->b, of->k)},
                       .is_left_out = allocate_or_exit((size_t)of->m)};
        if (solve(&self, result, who) && (best.count == 0 || self.count < best.count))
            best = self;
        free(self.errors);
        free(self.terms[0]);
        free(self.terms[1]);
        free(self.is_left_out);
    }
    if (best.count > 0)
        describe(&best, cause);
    return best.count > 0;
}
