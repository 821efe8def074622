// The statistics of a layernorm's row, or of a part of one.
#pragma once

#include "chain.cuh"

// Over aligned groups of so many lanes.
template <int LANES> DEVICE Value sum_over_lanes(Value own) {
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        own += __shfl_xor_sync(ALL_LANES, own, distance);
    return own;
}

// Within 2 eps, and with no branch.
DEVICE f32 mean_of(f32 total, f32 count) {
    return __fdividef(total, count);
}

DEVICE f64 mean_of(f64 total, f64 count) {
    return total / count;
}

struct Moments {
    Value pivot, drift; // add up to the mean
    Value squares;      // of the distances from it

    // each(visit) visits this thread's values, and total(own) adds over the threads that have any.
    template <class Each, class Total>
    static DEVICE Moments of(Value count, Each each, Total total) {
        Value sum = 0, distances = 0, squares = 0;
        each([&](Value value) { sum += value; });
        const Value pivot = mean_of(total(sum), count);
        // This pass mends the mean, whose own error a large one would bring into the variance.
        each([&](Value value) {
            distances += value - pivot;
            squares = fma(value - pivot, value - pivot, squares);
        });
        distances = total(distances);
        const Value drift = mean_of(distances, count);
        return {pivot, drift, max(fma(-distances, drift, total(squares)), (Value)0)};
    }
};

// Takes a row's values to a mean of 0 and a variance of 1.
struct Normaliser {
    Value pivot, factor, shift;

    DEVICE Normaliser(Moments row, Value count, Value epsilon)
        : pivot(row.pivot), factor(rsqrt(mean_of(row.squares, count) + epsilon)),
          shift(-row.drift * factor) {}
    DEVICE Value operator()(Value value) const {
        return fma(value - pivot, factor, shift);
    }
};
