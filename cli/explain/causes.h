/* Known faults. Each function says whether one reproduces every element of the suspect, and if so
 * describes it. */
#ifndef CLI_EXPLAIN_CAUSES_H
#define CLI_EXPLAIN_CAUSES_H

#include "explain/evidence.h"

typedef bool cause_finder(const suspect *result, sentence *cause);

/* Layouts, signs, zero points and narrow integers: up to three together. */
cause_finder find_misreading;
cause_finder find_saturated_pairs, find_missed_tail, find_tf32_inputs, find_float_sum;
cause_finder find_shifted_inputs;

/* Where the wrong elements lie. */
void describe_errors(const suspect *result, sentence *where);

#endif
