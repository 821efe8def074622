#include "cpu/normal_tail.h"

#include "cpu/threads.h"

#include <math.h>
#include <pthread.h>

_Alignas(64) float gxi_cpu_normal_tail[GXI_TAIL_TERMS][GXI_TAIL_PIECES];

/* Newton's interpolation, through the piece's Chebyshev points. */
static void fit_piece(int piece) {
    double points[GXI_TAIL_TERMS], differences[GXI_TAIL_TERMS], powers[GXI_TAIL_TERMS + 1] = {0};
    for (int i = 0; i < GXI_TAIL_TERMS; i++) {
        points[i] = (piece + cos(M_PI * (i + 0.5) / GXI_TAIL_TERMS) / 2) / GXI_TAIL_PIECES_IN_1;
        differences[i] = erfc(points[i] * M_SQRT1_2) / 2;
    }
    for (int order = 1; order < GXI_TAIL_TERMS; order++)
        for (int i = GXI_TAIL_TERMS - 1; i >= order; i--)
            differences[i] =
                (differences[i] - differences[i - 1]) / (points[i] - points[i - order]);
    for (int i = GXI_TAIL_TERMS - 1; i >= 0; i--) {
        powers[GXI_TAIL_TERMS] = differences[i];
        for (int term = 0; term < GXI_TAIL_TERMS; term++)
            powers[term] = powers[term + 1] - points[i] * powers[term];
    }
    for (int term = 0; term < GXI_TAIL_TERMS; term++)
        gxi_cpu_normal_tail[term][piece] = (float)powers[term];
}

static void fit(void) {
    const femode_t callers = gxi_cpu_take_default_modes();
    for (int piece = 0; piece < GXI_TAIL_PIECES - 1; piece++)
        fit_piece(piece);
    (void)fesetmode(&callers);
}

void gxi_cpu_fit_normal_tail(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, fit);
}
