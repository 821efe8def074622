/* Writes one JSON value to stdout, on one line. `key` is NULL at the top and inside an array. */
#ifndef CLI_FORMATS_JSON_H
#define CLI_FORMATS_JSON_H

#include <stdbool.h>
#include <stdint.h>

typedef struct json_writer {
    int depth;
    bool needs_comma;
} json_writer;

/* `bracket` is '{' or '[', and '}' or ']'. */
void json_open(json_writer *json, const char *key, char bracket);
void json_close(json_writer *json, char bracket);

void json_string(json_writer *json, const char *key, const char *value);
void json_integer(json_writer *json, const char *key, int64_t value);
void json_integers(json_writer *json, const char *key, const int64_t *values, int count);
void json_number(json_writer *json, const char *key, double value);
void json_boolean(json_writer *json, const char *key, bool value);

#endif
