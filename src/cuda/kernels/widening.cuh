// Weights of one byte, as 16-bit fragments in the hardware's order of terms: word[2 * half + r] has
// k = 8 * half + 2 * t and the next, of row r.
#pragma once
#include "fragment.cuh"
#include "numbers.cuh"

// Two fragments, for 32 terms from `k`, from a tile whose lines have LINE_BYTES.
template <class Byte, class Half, bool K_MAJOR, int LINE_BYTES>
DEVICE void load_widened(Fragment *parts, const u8 *tile, int row, int k, int lane) {
    if constexpr (K_MAJOR) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const int part = i / 2, r = i % 2;
            const u32 *const words =
                (const u32 *)(tile + swizzled<LINE_BYTES>(row + lane / 4 + 8 * r, k + 16 * part)) +
                lane % 4 / 2;
            const u32 quad = __byte_perm(words[0], words[2], lane % 2 ? 0x7632 : 0x5410);
            parts[part].word[r] = widen_pair<Byte, Half>(quad, 0, 1);
            parts[part].word[2 + r] = widen_pair<Byte, Half>(quad, 2, 3);
        }
    } else {
        const Fragment bytes =
            load_matrices<true>(shared_address(tile) + swizzled<LINE_BYTES>(k + lane, row));
#pragma unroll
        for (int i = 0; i < 8; i++)
            parts[i / 4].word[i % 4] = widen_pair<Byte, Half>(bytes.word[i / 2], i % 2, i % 2 + 2);
    }
}
