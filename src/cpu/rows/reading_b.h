/* Defines multiply_F32 and the like, for a row that reads B in place: an instance of BODY for each
 * dtype that B may have. Define BODY before including this. */
#ifndef GXI_CPU_ROWS_READING_B_H
#define GXI_CPU_ROWS_READING_B_H

#define DEFINE_INSTANCE(source, terms)                                                             \
    static __attribute__((noinline)) void source##_as_##terms(const gxi_cpu_strip *strip) {        \
        BODY(strip, READING(source, terms));                                                       \
    }
#define DEFINE_INSTANCES(terms, size, lane, parts) EACH_##terms##_READING(DEFINE_INSTANCE)
EACH_TERMS(DEFINE_INSTANCES)

#define CASE(source, terms)                                                                        \
    if (strip->b.dtype == GX_##source)                                                             \
        source##_as_##terms(strip);
#define DEFINE_MULTIPLY(terms, size, lane, parts)                                                  \
    static void multiply_##terms(const gxi_cpu_strip *strip) {                                     \
        EACH_##terms##_READING(CASE)                                                               \
    }
EACH_TERMS(DEFINE_MULTIPLY)

#endif
