/* Levenberg-Marquardt on the logarithms of the weights, which keeps them positive. */
#include "common/util.h"
#include "steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WEIGHTS ((int)(sizeof(gxi_cuda_weights) / sizeof(double)))
#define ITERATIONS 30
#define NUDGE 1e-4
/* A choice depends only on errors within one problem, so most of their mean is forgiven. */
#define FORGIVEN 0.7
/* Errors beyond about this share count for less, as noise or as what the model cannot express. */
#define TYPICAL_ERROR 0.1
#define DECISIVENESS 60

typedef struct point {
    double logs[WEIGHTS];
} point;

static gxi_cuda_weights weights_at(const point *at) {
    double values[WEIGHTS];
    for (int i = 0; i < WEIGHTS; i++)
        values[i] = exp(at->logs[i]);
    gxi_cuda_weights weights;
    memcpy(&weights, values, sizeof weights);
    return weights;
}

/* The loss of choosing by these estimates, smoothed so that it has a slope. */
static double expected_loss(const timed_problem *timed, const double *estimates, double lowest,
                            double fastest) {
    double total = 0, loss = 0;
    for (int i = 0; i < timed->count; i++) {
        const double chance = pow(lowest / estimates[i], DECISIVENESS);
        total += chance;
        loss += chance * log(timed->ways[i].seconds / fastest);
    }
    return loss / total;
}

/* One for each way, which matters as far as it is, or is thought to be, nearly the fastest. Then
 * one for the choice. */
static void find_residuals(const timed_problem *timed, const point *at, double *residuals) {
    const gxi_cuda_weights weights = weights_at(at);
    double estimates[MAX_TIMED_WAYS], importance[MAX_TIMED_WAYS];
    estimate_ways(timed, &weights, estimates);
    double fastest = INFINITY, lowest = INFINITY, total = 0, mean = 0;
    for (int i = 0; i < timed->count; i++) {
        fastest = fmin(fastest, timed->ways[i].seconds);
        lowest = fmin(lowest, estimates[i]);
    }
    for (int i = 0; i < timed->count; i++) {
        importance[i] =
            pow(fastest / timed->ways[i].seconds, 6) + pow(lowest / estimates[i], 6) / 2;
        residuals[i] = log(estimates[i] / timed->ways[i].seconds);
        total += importance[i];
        mean += importance[i] * residuals[i];
    }
    for (int i = 0; i < timed->count; i++) {
        const double error = residuals[i] - FORGIVEN * mean / total;
        residuals[i] = error * sqrt(importance[i] / total / hypot(1, error / TYPICAL_ERROR));
    }
    const double loss = expected_loss(timed, estimates, lowest, fastest);
    residuals[timed->count] = sqrt(loss * (loss + TYPICAL_ERROR));
}

static double loss_at(const timed_problem *problems, int count, const point *at) {
    double loss = 0, residuals[MAX_TIMED_WAYS + 1];
    for (const timed_problem *timed = problems; timed < problems + count; timed++) {
        find_residuals(timed, at, residuals);
        for (int i = 0; i <= timed->count; i++)
            loss += residuals[i] * residuals[i];
    }
    return loss;
}

/* J^T J, with J^T r as one more column. */
typedef struct normal_equations {
    double rows[WEIGHTS][WEIGHTS + 1];
} normal_equations;

static void add_equations(const timed_problem *timed, const point *at, normal_equations *sum) {
    static double columns[WEIGHTS + 1][MAX_TIMED_WAYS + 1];
    find_residuals(timed, at, columns[WEIGHTS]);
#pragma omp parallel for
    for (int w = 0; w < WEIGHTS; w++) {
        point nudged = *at;
        nudged.logs[w] += NUDGE;
        find_residuals(timed, &nudged, columns[w]);
        for (int i = 0; i <= timed->count; i++)
            columns[w][i] = (columns[w][i] - columns[WEIGHTS][i]) / NUDGE;
    }
    for (int row = 0; row < WEIGHTS; row++)
        for (int col = 0; col <= WEIGHTS; col++)
            for (int i = 0; i <= timed->count; i++)
                sum->rows[row][col] += columns[row][i] * columns[col][i];
}

/* Gauss-Jordan. The damped matrix is positive definite, so it needs no pivoting. */
static point step_from(point at, normal_equations equations, double damping) {
    for (int w = 0; w < WEIGHTS; w++)
        equations.rows[w][w] += damping;
    for (int pivot = 0; pivot < WEIGHTS; pivot++)
        for (int row = 0; row < WEIGHTS; row++) {
            const double factor = equations.rows[row][pivot] / equations.rows[pivot][pivot];
            for (int col = pivot; col <= WEIGHTS && row != pivot; col++)
                equations.rows[row][col] -= factor * equations.rows[pivot][col];
        }
    for (int w = 0; w < WEIGHTS; w++)
        at.logs[w] -= equations.rows[w][WEIGHTS] / equations.rows[w][w];
    return at;
}

void fit_weights(const timed_problem *problems, int count, gxi_cuda_weights *weights) {
    point at;
    memcpy(at.logs, weights, sizeof at.logs);
    for (int w = 0; w < WEIGHTS; w++)
        at.logs[w] = log(at.logs[w]);
    double damping = 1, loss = loss_at(problems, count, &at);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        normal_equations equations = {0};
        for (int i = 0; i < count; i++)
            add_equations(&problems[i], &at, &equations);
        while (damping < 1e6) {
            const point next = step_from(at, equations, damping);
            const double next_loss = loss_at(problems, count, &next);
            damping = next_loss < loss ? fmax(damping / 3, 0.03) : damping * 4;
            if (next_loss < loss) {
                at = next;
                loss = next_loss;
                break;
            }
        }
    }
    *weights = weights_at(&at);
}
