#ifndef CLI_PROFILE_FLOOR_H
#define CLI_PROFILE_FLOOR_H

#include "profile/entries.h"

/* The least seconds that the device's peak and its bandwidth allow. A CPU's are measured, and a
 * GPU's follow from its clocks. Where the peak is not known, the bytes alone count. */
double floor_of(const subject *problem);

#endif
