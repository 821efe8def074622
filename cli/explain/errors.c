#include "common/util.h"
#include "explain/causes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RUNS = 12 };

static void add_runs(sentence *where, const char *name, const bool *is_hit, int64_t count) {
    if (count > 1 && !memchr(is_hit, false, (size_t)count)) {
        add_words(where, "every %s", name);
        return;
    }
    int64_t hits = 0;
    for (int64_t i = 0; i < count; i++)
        hits += is_hit[i];
    add_words(where, "%s%s", name, hits > 1 ? "s" : "");
    int runs = 0;
    for (int64_t first = 0, last; first < count && runs < MOST_RUNS; first = last + 1) {
        for (last = first; is_hit[first] && last + 1 < count && is_hit[last + 1];)
            last++;
        if (!is_hit[first])
            continue;
        add_words(where, "%s %" PRId64, runs++ ? "," : "", first);
        if (last > first)
            add_words(where, " to %" PRId64, last);
        hits -= last - first + 1;
    }
    if (hits > 0)
        add_words(where, " and %" PRId64 " more", hits);
}

void describe_errors(const suspect *result, sentence *where) {
    const int64_t m = result->of->m, n = result->of->n;
    bool *rows = memset(allocate_or_exit((size_t)(m + n)), false, (size_t)(m + n)),
         *columns = rows + m;
    for (int64_t i = 0; i < m * n; i++)
        if (is_wrong(result, i))
            rows[i / n] = columns[i % n] = true;
    add_runs(where, "row", rows, m);
    add_words(where, "; ");
    add_runs(where, "column", columns, n);
    free(rows);
}
