#ifndef GXI_TUNING_CALL_TEXT_H
#define GXI_TUNING_CALL_TEXT_H

#include <gemmex/tuning.h>
#include <stdbool.h>

/* gx_call_text, for a call that is known to be valid. Without the algorithm, it is the key of a
 * tuning file's entry. */
gx_status gxi_call_text(const gx_call *call, bool with_algorithm, char *text);

#endif
