#include "ratios.h"

#include <math.h>
#include <stdio.h>

#define LEVEL_RATIO 0.95 /* below this, a case counts as a loss */
#define CLIFF_RATIO 0.8  /* and below this, as a cliff */

void ratios_add(ratios *all, double ratio, const char *case_name) {
    if (all->count++ == 0 || ratio < all->worst) {
        all->worst = ratio;
        snprintf(all->worst_case, sizeof all->worst_case, "%s", case_name);
    }
    all->log_sum += log(ratio);
    all->losses += ratio < LEVEL_RATIO;
    all->cliffs += ratio < CLIFF_RATIO;
}

void ratios_print(const ratios *all, const char *prefix) {
    if (all->count > 0)
        printf(
            "%s%d cases: geometric mean %.3fx, %d under %.2fx, %d under %.2fx, worst %.2fx at %s\n",
            prefix, all->count, exp(all->log_sum / all->count), all->losses, LEVEL_RATIO,
            all->cliffs, CLIFF_RATIO, all->worst, all->worst_case);
}
