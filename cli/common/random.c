#include "common/random.h"

#include <math.h>
#include <string.h>

uint64_t random_bits(random_source *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

int64_t random_between(random_source *random, int64_t low, int64_t high) {
    return low + (int64_t)(random_bits(random) % (uint64_t)(high - low + 1));
}

int64_t random_log_between(random_source *random, int64_t low, int64_t high) {
    const double fraction = ldexp((double)(random_bits(random) >> 11), -53);
    const int64_t value = (int64_t)((double)low * pow((double)(high + 1) / (double)low, fraction));
    return value < high ? value : high;
}

bool random_percent(random_source *random, int percent) {
    return random_between(random, 0, 99) < percent;
}

void random_fill(random_source *random, void *memory, size_t bytes) {
    random_source local = *random; /* which `memory` cannot alias, so it stays in a register */
    unsigned char *next = memory;
    for (; bytes >= sizeof(uint64_t); bytes -= sizeof(uint64_t), next += sizeof(uint64_t)) {
        const uint64_t bits = random_bits(&local);
        memcpy(next, &bits, sizeof bits);
    }
    for (; bytes > 0; bytes--)
        *next++ = (unsigned char)random_bits(&local);
    *random = local;
}

random_source random_fork(random_source parent, uint64_t key) {
    random_source child = {random_bits(&parent) ^ key};
    child.state = random_bits(&child);
    return child;
}
