/* Streaming stores to rows of any alignment. They must fill whole, aligned cache lines, so each row
 * is shifted in registers, and only its two ends take ordinary stores. */
#ifndef GXI_CPU_GENERIC_STREAM_H
#define GXI_CPU_GENERIC_STREAM_H

#include "cpu/kernel.h"

/* How many words `to` lies past the start of a cache line. */
GXI_INLINE int64_t lag_of(const uint32_t *to) {
    return (int64_t)((uintptr_t)to % VEC_BYTES / sizeof *to);
}

/* Writes the line in which `words`, bound for `to`, begin. Returns them for the next line. */
GXI_INLINE vec stream_vector(uint32_t *to, int64_t lag, vec before, vec words) {
    vec_stream(to - lag, vec_straddle(before, words, lag));
    return words;
}

GXI_INLINE void stream_row(uint32_t *to, uint32_t *from, int64_t words, bool first, bool last) {
    const int64_t lag = lag_of(to);
    vec before = vec_load(from - VEC_WORDS);
    int64_t j = 0;
    if (first && lag > 0) {
        before = vec_load(from);
        vec_store_words(to, before, gxi_min(words, VEC_WORDS - lag));
        j = VEC_WORDS;
    }
    for (; j + VEC_WORDS <= words; j += VEC_WORDS)
        before = stream_vector(to + j, lag, before, vec_load(from + j));
    if (!last) {
        vec_store(from - VEC_WORDS, before);
        return;
    }
    for (j -= lag; j < words; j += VEC_WORDS) {
        const int64_t count = gxi_min(VEC_WORDS, words - j);
        if (j < 0)
            vec_store_words(to + j, vec_straddle(before, vec_load(from), lag), count);
        else
            vec_store_words(to + j, vec_load_words(from + j, count), count);
    }
}

static inline void stream(const gxi_cpu_view *d, const gxi_cpu_view *from, int64_t rows,
                          int64_t bytes, bool first, bool last) {
    const gxi_cpu_view to = *d;
    const gxi_cpu_view source = *from;
    for (int64_t i = 0; i < rows; i++) {
        uint32_t *row = (uint32_t *)gxi_cpu_at(&to, i, 0);
        uint32_t *results = (uint32_t *)gxi_cpu_at(&source, i, 0);
        if (!first && !last && bytes == 256)
            stream_row(row, results, 64, false, false);
        else
            stream_row(row, results, bytes / 4, first, last);
    }
}

static inline void end_streaming(void) {
    vec_end_streaming();
}

#endif
