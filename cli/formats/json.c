#include "formats/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* The bytes in the well-formed UTF-8 sequence at `text`, or 0 if it is not one. */
static int utf8_length(const unsigned char *text) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = 0;
    while (length < 5 && (text[0] << length & 0x80))
        length++;
    if (length < 2 || length > 4)
        return length == 0;
    uint32_t code = text[0] & 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

/* A file's name may hold any bytes, but JSON must be UTF-8. */
static void write_quoted(const char *text) {
    putchar('"');
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        const int length = utf8_length(next);
        if (length == 0)
            fputs("\\ufffd", stdout);
        else if (*next == '"' || *next == '\\')
            printf("\\%c", *next);
        else if (*next < ' ')
            printf("\\u%04x", *next);
        else
            fwrite(next, 1, (size_t)length, stdout);
        next += length ? length : 1;
    }
    putchar('"');
}

static void start_value(json_writer *json, const char *key) {
    if (json->needs_comma)
        fputs(", ", stdout);
    json->needs_comma = true;
    if (key) {
        write_quoted(key);
        fputs(": ", stdout);
    }
}

void json_open(json_writer *json, const char *key, char bracket) {
    start_value(json, key);
    putchar(bracket);
    json->depth++;
    json->needs_comma = false;
}

void json_close(json_writer *json, char bracket) {
    putchar(bracket);
    json->needs_comma = true;
    if (--json->depth == 0)
        putchar('\n');
}

void json_string(json_writer *json, const char *key, const char *value) {
    start_value(json, key);
    write_quoted(value);
}

void json_integer(json_writer *json, const char *key, int64_t value) {
    start_value(json, key);
    printf("%" PRId64, value);
}

void json_integers(json_writer *json, const char *key, const int64_t *values, int count) {
    json_open(json, key, '[');
    for (int i = 0; i < count; i++)
        json_integer(json, NULL, values[i]);
    json_close(json, ']');
}

void json_number(json_writer *json, const char *key, double value) {
    start_value(json, key);
    if (isfinite(value))
        printf("%.6g", value);
    else
        fputs("null", stdout);
}

void json_boolean(json_writer *json, const char *key, bool value) {
    start_value(json, key);
    fputs(value ? "true" : "false", stdout);
}
