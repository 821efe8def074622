#ifndef SWEEP_FILL_H
#define SWEEP_FILL_H

#include "sweep/gemm_case.h"

/* Fills the block of one operand. D's starts as noise, gaps and margins included. Around a float
 * input's elements lie NaNs, and one that must not be read holds nothing else. */
void fill_operand(const gemm_case *test, operand op, random_source *random, unsigned char *block);

#endif
