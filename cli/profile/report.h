#ifndef CLI_PROFILE_REPORT_H
#define CLI_PROFILE_REPORT_H

#include "profile/entries.h"
#include "run_options.h"

/* What an operation's own options add to a report. */
typedef struct report_details {
    const char *title; /* in place of the call's line */
    void (*write_fields)(json_writer *json, const void *work);
} report_details;

/* Measures the algorithms and prints them: a table, a line of JSON, or rows of CSV. Says whether
 * they have passed. */
bool profile_and_report(const subject *problem, const run_options *options, report_details details);

#endif
