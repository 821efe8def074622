// The wgmma instruction for a product of 64 x PRODUCT_N, by 32 bytes of k.
//
// A thread's sum[4 * j + 2 * r + c] is column 8 * j + 2 * t + c of its row r, in the terms of
// fragment.cuh. Its rows are those of a Fragment if PAIRED_ROWS, else g and g + 8.
//
// Defines: PRODUCT_N, which is TILE_N or half of it; ELEMENT_BYTES of B; WIDENS, if A has bytes
// that become the type of B; FLOAT_SUMS.
#pragma once

#include "fragment.cuh"
#include "numbers.cuh"

// The instruction names every register. Operands 0 to 6 are the others, declared as outputs too so
// that their numbers do not depend on PRODUCT_N.
// clang-format off
#if !FLOAT_SUMS
#define TIE "+r"
#define FORM "k32.s32." QUOTE(A_TYPE) "." QUOTE(B_TYPE)
#define FLAGS ""
#elif ELEMENT_BYTES == 1
#define FORM "k32.f32." QUOTE(A_TYPE) "." QUOTE(B_TYPE)
#define FLAGS ", 1, 1"
#elif ELEMENT_BYTES == 4
#define FORM "k8.f32.tf32.tf32"
#define FLAGS ", 1, 1"
#elif WIDENS
#define FORM "k16.f32." QUOTE(B_TYPE) "." QUOTE(B_TYPE)
#define FLAGS ", 1, 1, 1 - " QUOTE(B_K_MAJOR)
#else
#define FORM "k16.f32." QUOTE(A_TYPE) "." QUOTE(B_TYPE)
#define FLAGS ", 1, 1, 1 - " QUOTE(A_K_MAJOR) ", 1 - " QUOTE(B_K_MAJOR)
#endif
#if FLOAT_SUMS
#define TIE "+f"
#endif
#define TIE_4(i) TIE(sum[i]), TIE(sum[i + 1]), TIE(sum[i + 2]), TIE(sum[i + 3])
#define TIE_16(i) TIE_4(i), TIE_4(i + 4), TIE_4(i + 8), TIE_4(i + 12)
#define NAMES_32 "%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22"
#define NAMES_64 NAMES_32 ",%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38"
#define NAMES_96 NAMES_64 ",%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54"
#define NAMES_128 NAMES_96 ",%55,%56,%57,%58,%59,%60,%61,%62,%63,%64,%65,%66,%67,%68,%69,%70"
#define NAMES_160 NAMES_128 ",%71,%72,%73,%74,%75,%76,%77,%78,%79,%80,%81,%82,%83,%84,%85,%86"
#define NAMES_192 NAMES_160 ",%87,%88,%89,%90,%91,%92,%93,%94,%95,%96,%97,%98,%99,%100,%101,%102"
#define NAMES_224 NAMES_192 ",%103,%104,%105,%106,%107,%108,%109,%110,%111,%112,%113,%114,%115,%116,%117,%118"
#define NAMES_256 NAMES_224 ",%119,%120,%121,%122,%123,%124,%125,%126,%127,%128,%129,%130,%131,%132,%133,%134"
#define TIES_32 TIE_16(0)
#define TIES_64 TIES_32, TIE_16(16)
#define TIES_96 TIES_64, TIE_16(32)
#define TIES_128 TIES_96, TIE_16(48)
#define TIES_160 TIES_128, TIE_16(64)
#define TIES_192 TIES_160, TIE_16(80)
#define TIES_224 TIES_192, TIE_16(96)
#define TIES_256 TIES_224, TIE_16(112)
#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define WGMMA(a_operand)                                                                           \
    asm volatile("{ .reg .pred add; setp.ne.b32 add, %6, 0;\n"                                     \
                 "wgmma.mma_async.sync.aligned.m64n" QUOTE(PRODUCT_N) FORM                         \
                 " {" JOIN(NAMES_, PRODUCT_N) "}, " a_operand ", %5, add" FLAGS "; }"              \
                 : "+r"(f.word[0]), "+r"(f.word[1]), "+r"(f.word[2]), "+r"(f.word[3]), "+l"(a),    \
                   "+l"(b), "+r"(add), JOIN(TIES_, PRODUCT_N) :: "memory")
// clang-format on

constexpr int SUMS_PER_THREAD = TILE_N / 2, PRODUCT_SUMS = PRODUCT_N / 2;
#if FLOAT_SUMS
typedef f32 Sum;
#else
typedef s32 Sum;
#endif

// wgmma cannot transpose bytes, so such an A with a line for each k goes through registers.
constexpr bool PAIRED_ROWS = sizeof(A_TYPE) == 1 && !A_K_MAJOR;
constexpr bool A_IN_REGISTERS = PAIRED_ROWS || WIDENS;

// Tiles are made of panels: 64 swizzled lines of 128 bytes, whose groups of eight are 1024 bytes
// apart. In a k-major tile a line is a row; in any other, it is one k of 64 rows.
constexpr int PANEL_BYTES = 64 * 128;

template <bool K_MAJOR> DEVICE u64 tile_descriptor(u32 address) {
    constexpr u64 NEXT_PANEL = K_MAJOR ? 1 : PANEL_BYTES >> 4;
    return (address & 0x3ffff) >> 4 | NEXT_PANEL << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

// What to add to a descriptor, which counts in 16 bytes, for the next instruction's terms.
template <bool K_MAJOR> constexpr int DESCRIPTOR_STEP = (K_MAJOR ? 32 : 16 * 128) >> 4;

// sum = a b, plus sum if `add`.
DEVICE void wgmma(Sum (&sum)[PRODUCT_SUMS], u64 a, u64 b, int add) {
    Fragment f = {};
    WGMMA("%4");
}

DEVICE void wgmma(Sum (&sum)[PRODUCT_SUMS], Fragment f, u64 b, int add) {
    u64 a = 0;
    WGMMA("{%0, %1, %2, %3}");
}

DEVICE void wgmma_begin() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void wgmma_commit() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING> DEVICE void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving reads of the sums above the wait that completes them.
DEVICE void wgmma_finish(Sum (&sum)[PRODUCT_SUMS]) {
    wgmma_wait<0>();
#pragma unroll
    for (int i = 0; i < PRODUCT_SUMS; i++)
        asm volatile("" : TIE(sum[i])::"memory");
}
