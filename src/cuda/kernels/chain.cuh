// A gxi_chain as a type, so that each link is compiled in line.
//
// Defines: VALUE_TYPE, that it computes in; CHAIN, its links, unless there is only AlphaAndC;
// LAYERNORM, if one of them is that.
#pragma once

#include "links.cuh"
#include "view.cuh"

typedef VALUE_TYPE Value;

template <int LINK> struct Constant {
    static constexpr bool IN_MEMORY = false, DOWN = false, ACROSS = false;

    template <class Gemm> DEVICE Value value(const Gemm &g) const {
        return *(const Value *)&g.chain.constants[LINK];
    }
};

// Its steps down D's columns and across its rows are each 0, 1, or 2 for any other.
template <int SLOT, class Stored, int DOWN_STEP, int ACROSS_STEP> struct Input {
    static constexpr bool IN_MEMORY = true, DOWN = DOWN_STEP, ACROSS = ACROSS_STEP;
    static constexpr int BYTES = sizeof(Stored);
    static constexpr bool BY_ROWS = DOWN_STEP != 1 || ACROSS_STEP == 1;
    typedef Stored Element;
    View<const Stored> view;

    template <class Gemm, class Index>
    DEVICE void move_to(const Gemm &g, Index batch, s64 row, s64 col) {
        view.move_to(g, g.chain.inputs[SLOT], batch, row * DOWN, col * ACROSS);
    }
    template <class Gemm> DEVICE s64 offset(const Gemm &g, int rows, int cols) const {
        const gxi_kernel_matrix &matrix = g.chain.inputs[SLOT];
        return rows * (DOWN_STEP < 2 ? DOWN_STEP : matrix.row_stride) +
               cols * (ACROSS_STEP < 2 ? ACROSS_STEP : matrix.col_stride);
    }
};

struct AlphaAndC;
struct Layernorm;
template <class Formula, class Source> struct Link;

// Callers are told each input with the number of its link. `apply` stops at a layernorm, whose link
// is number CUT, and `resume` goes on after it.
template <int NUMBER, class... Links> struct ChainFrom {
    static constexpr int END = NUMBER, CUT = -1;
    static constexpr bool PREPARES_ANY = false;

    template <class Visit> DEVICE void each_input(Visit) {}
    template <class Fetch> DEVICE void prepare(const Fetch &) {}
    template <class Last, class... Any> DEVICE D_TYPE apply(Last value, const Any &...) const {
        return narrow<D_TYPE>(value);
    }
};

template <int NUMBER, class Formula, class Source, class... Rest>
struct ChainFrom<NUMBER, Link<Formula, Source>, Rest...> {
    static constexpr int END = NUMBER + 1 + sizeof...(Rest);
    // A scale for all of D is made ready once.
    static constexpr bool PREPARES = IS<Formula, Divide> && !Source::DOWN && !Source::ACROSS;
    Source input;
    Divisor divisor;
    ChainFrom<NUMBER + 1, Rest...> rest;
    static constexpr int CUT = IS<Formula, Layernorm> ? NUMBER : decltype(rest)::CUT;
    static constexpr bool PREPARES_ANY = PREPARES || decltype(rest)::PREPARES_ANY;

    template <class Visit> DEVICE void each_input(Visit visit) {
        if constexpr (Source::IN_MEMORY)
            visit(input, NUMBER);
        rest.each_input(visit);
    }
    template <class Fetch> DEVICE void prepare(const Fetch &fetch) {
        if constexpr (PREPARES)
            divisor = Divisor::of(fetch(input));
        rest.prepare(fetch);
    }
    template <class Fetch, class Linear>
    DEVICE auto apply(Value value, const Fetch &fetch, const Linear &linear) const {
        if constexpr (IS<Formula, Layernorm>)
            return value;
        else if constexpr (IS<Formula, AlphaAndC>)
            return rest.apply(linear(value), fetch, linear);
        else if constexpr (PREPARES)
            return rest.apply(Formula::of(value, divisor), fetch, linear);
        else
            return rest.apply(Formula::of(value, fetch(input, NUMBER)), fetch, linear);
    }
    template <class Fetch> DEVICE D_TYPE resume(Value value, const Fetch &fetch) const {
        if constexpr (IS<Formula, Layernorm>)
            return rest.apply(value, fetch, nullptr);
        else
            return rest.resume(value, fetch);
    }
};

#ifdef CHAIN
typedef ChainFrom<0, CHAIN> Chain;
#else
typedef ChainFrom<0, Link<AlphaAndC, Constant<0>>> Chain;
#endif

constexpr bool NORMALISES = Chain::CUT >= 0;
