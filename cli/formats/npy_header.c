#include "formats/npy_header.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Each function advances `*next` past what it accepts. */

static void skip_space(const char **next) {
    while (isspace((unsigned char)**next))
        ++*next;
}

static bool accept(const char **next, const char *token) {
    skip_space(next);
    if (strncmp(*next, token, strlen(token)) != 0)
        return false;
    *next += strlen(token);
    return true;
}

static bool accept_string(const char **next, char *value, size_t size) {
    if (!accept(next, "'") && !accept(next, "\""))
        return false;
    const char quote = (*next)[-1];
    size_t length = 0;
    for (; **next != quote; ++*next) {
        if (!isprint((unsigned char)**next) || length + 1 == size)
            return false;
        value[length++] = **next;
    }
    ++*next;
    value[length] = '\0';
    return true;
}

static const char *parse_descr(const char **next, npy_header *header) {
    if (accept(next, "["))
        return "describes records with fields, not numbers";
    return accept_string(next, header->descr, sizeof header->descr)
               ? NULL
               : "has a 'descr' that is not a type's name";
}

static const char *parse_order(const char **next, npy_header *header) {
    header->fortran_order = accept(next, "True");
    return header->fortran_order || accept(next, "False")
               ? NULL
               : "has a 'fortran_order' that is not True or False";
}

static const char *parse_shape(const char **next, npy_header *header) {
    static const char malformed[] = "has a 'shape' that is not a tuple of lengths, each 0 or more";
    if (!accept(next, "("))
        return malformed;
    for (bool more = true; !accept(next, ")"); more = accept(next, ",")) {
        if (!more || !isdigit((unsigned char)**next))
            return malformed;
        if (header->rank == GX_MAX_RANK)
            return "has more than 8 dimensions";
        char *end = NULL;
        errno = 0;
        header->shape[header->rank++] = strtoll(*next, &end, 10);
        if (errno != 0)
            return "has a length too large for 64 bits";
        *next = end + (*end == 'L'); /* Python 2 marked its long integers */
    }
    return NULL;
}

const char *npy_header_parse(const char *text, npy_header *header) {
    static const char malformed[] = "is not a Python dictionary";
    struct field {
        const char *key;
        const char *(*parse)(const char **next, npy_header *header);
        bool seen;
    } fields[] = {{"descr", parse_descr, false},
                  {"fortran_order", parse_order, false},
                  {"shape", parse_shape, false},
                  {0}};
    *header = (npy_header){0};
    if (!accept(&text, "{"))
        return malformed;
    for (bool more = true; !accept(&text, "}"); more = accept(&text, ",")) {
        char key[32];
        if (!more || !accept_string(&text, key, sizeof key) || !accept(&text, ":"))
            return malformed;
        struct field *field = fields;
        while (field->key && strcmp(field->key, key) != 0)
            field++;
        if (!field->key || field->seen)
            return "has a key that is repeated, or is not 'descr', 'fortran_order' or 'shape'";
        field->seen = true;
        const char *fault = field->parse(&text, header);
        if (fault)
            return fault;
    }
    for (const struct field *field = fields; field->key; field++)
        if (!field->seen)
            return "lacks one of 'descr', 'fortran_order' and 'shape'";
    skip_space(&text);
    return *text == '\0' ? NULL : "has more text after its dictionary";
}
