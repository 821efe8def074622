/* A matrix as people paste or save one. Failures exit with the file's name, the line and the cause.
 */
#ifndef CLI_FORMATS_TEXT_TABLE_H
#define CLI_FORMATS_TEXT_TABLE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct text_number {
    long double value;
    long line;
} text_number;

typedef struct text_table {
    text_number *numbers; /* row by row; release them with free */
    int64_t count, rows, cols;
    /* The lines of one list may differ in length. This is the first that does, or 0. */
    long ragged_line;
    bool is_one_list;
    bool has_fractions;   /* or Inf or NaN */
    int digits, decimals; /* the most that any number has: significant ones, and after the point */
} text_table;

text_table text_table_read(const char *path, FILE *file);

#endif
