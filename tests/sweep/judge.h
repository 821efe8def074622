#ifndef SWEEP_JUDGE_H
#define SWEEP_JUDGE_H

#include "sweep/gemm_case.h"

/* Whether `found` is what D's block may hold after the case has run; it prints why if not.
 * `blocks` are the operands' blocks before the run, on the host. */
bool judge_output(const gemm_case *test, unsigned char *const blocks[OPERAND_COUNT],
                  const unsigned char *found, FILE *out);

#endif
