/* A tuning file: a line with its version, and then for each kind of hardware a line that names it,
 * followed by calls. */
#include "tuning/table.h"

#include "core/backend.h"
#include "core/status.h"
#include "tuning/call_text.h"
#include "tuning/fields.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define TITLE "gemmex-tuning "
#define VERSION "1"
#define HARDWARE "hardware "
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct entry {
    char *hardware; /* owns the other two */
    const char *call, *algorithm;
    size_t arrival;
} entry;

struct gx_tuning {
    entry *entries;
    size_t count, room, arrivals;
    char *text;
};

typedef struct hardware_name {
    char text[192];
} hardware_name;

/* Without the number of threads, which must not change a float's bits. */
static hardware_name hardware_of(const gx_context *context) {
    hardware_name name;
    (void)snprintf(name.text, sizeof name.text, "%s, %s", context->info.name, context->info.isa);
    return name;
}

static int compare_keys(const void *first, const void *second) {
    const entry *one = first, *other = second;
    const int order = strcmp(one->hardware, other->hardware);
    return order ? order : strcmp(one->call, other->call);
}

static int compare_entries(const void *first, const void *second) {
    const entry *one = first, *other = second;
    const int order = compare_keys(one, other);
    return order ? order : (one->arrival > other->arrival) - (one->arrival < other->arrival);
}

/* Of entries with one key, the latest stays. */
static void sort(gx_tuning *self) {
    if (self->count > 1)
        qsort(self->entries, self->count, sizeof *self->entries, compare_entries);
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (i + 1 < self->count && compare_keys(&self->entries[i], &self->entries[i + 1]) == 0)
            free(self->entries[i].hardware);
        else
            self->entries[kept++] = self->entries[i];
    }
    self->count = kept;
}

static gx_status out_of_memory(void) {
    return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY, "no host memory for a tuning table");
}

static gx_status add(gx_tuning *self, const char *hardware, const gx_call *call) {
    char key[GX_CALL_TEXT_BYTES];
    const char *algorithm = call->kind == GX_CALL_GEMM      ? call->gemm.algorithm
                            : call->kind < GX_CALL_QUANTIZE ? call->pool.algorithm
                                                            : NULL;
    if (!algorithm)
        return GXI_INVALID("the call names no algorithm");
    GXI_TRY(gxi_call_text(call, false, key));
    if (self->count == self->room) {
        entry *grown = reallocarray(self->entries, 2 * self->room + 16, sizeof *grown);
        if (!grown)
            return out_of_memory();
        self->entries = grown;
        self->room = 2 * self->room + 16;
    }
    char *texts;
    if (asprintf(&texts, "%s%c%s%c%s", hardware, 0, key, 0, algorithm) < 0)
        return out_of_memory();
    const char *own_key = texts + strlen(hardware) + 1;
    self->entries[self->count++] =
        (entry){texts, own_key, own_key + strlen(key) + 1, self->arrivals++};
    return GX_OK;
}

typedef struct reader {
    gx_tuning *tuning;
    bool has_title;
    hardware_name hardware;
} reader;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static gx_status read_line(reader *self, char *line) {
    line += starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    line += strspn(line, " \t");
    for (char *end = line + strlen(line); end > line && strchr(" \t\r\n", end[-1]);)
        *--end = '\0';
    if (line[0] == '\0' || line[0] == '#')
        return GX_OK;
    if (starts_with(line, TITLE)) {
        self->has_title = true;
        return strcmp(line + strlen(TITLE), VERSION) == 0
                   ? GX_OK
                   : GXI_INVALID("its version is %.20s, and this gemmex reads version " VERSION,
                                 line + strlen(TITLE));
    }
    if (!self->has_title)
        return GXI_INVALID("a tuning file starts with \"" TITLE VERSION "\"");
    if (starts_with(line, HARDWARE)) {
        const char *name = line + strlen(HARDWARE);
        if (strlen(name) >= sizeof self->hardware.text)
            return GXI_INVALID("the hardware's name is too long");
        memcpy(self->hardware.text, name, strlen(name) + 1);
        return GX_OK;
    }
    if (!self->hardware.text[0])
        return GXI_INVALID("no \"" HARDWARE "NAME\" line comes before it");
    gx_call *call;
    GXI_TRY(gx_call_parse(line, &call));
    const gx_status status = add(self->tuning, self->hardware.text, call);
    gx_call_destroy(call);
    return status;
}

static gx_status read_lines(gx_tuning *tuning, FILE *file, const char *path) {
    reader self = {.tuning = tuning};
    char line[GX_CALL_TEXT_BYTES + 2];
    for (long number = 1; fgets(line, sizeof line, file); number++) {
        const gx_status status =
            strchr(line, '\n') || feof(file)
                ? read_line(&self, line)
                : GXI_INVALID("it is not text, or is longer than %d bytes", GX_CALL_TEXT_BYTES);
        if (status != GX_OK) {
            (void)snprintf(line, sizeof line, "%s", gx_last_error());
            return GXI_FAIL(status, "%.300s: line %ld: %.600s", path, number, line);
        }
    }
    return ferror(file) ? GXI_INVALID("%.300s: %s", path, strerror(errno)) : GX_OK;
}

gx_status gx_tuning_read(const char *path, gx_tuning **tuning) {
    GXI_REQUIRE(tuning);
    *tuning = NULL;
    FILE *file = path ? fopen(path, "re") : NULL;
    if (path && !file)
        return GXI_INVALID("%.300s: %s", path, strerror(errno));
    gx_tuning *made = calloc(1, sizeof *made);
    const gx_status status = !made ? out_of_memory() : file ? read_lines(made, file, path) : GX_OK;
    if (file)
        (void)fclose(file);
    if (status != GX_OK) {
        gx_tuning_destroy(made);
        return status;
    }
    sort(made);
    *tuning = made;
    return GX_OK;
}

/* By way of its line, so that nothing enters that could not be read back. */
gx_status gx_tuning_set(gx_tuning *tuning, const gx_context *context, const gx_call *call) {
    GXI_REQUIRE(tuning);
    GXI_REQUIRE(context);
    char line[GX_CALL_TEXT_BYTES];
    GXI_TRY(gx_call_text(call, line));
    reader self = {tuning, true, hardware_of(context)};
    return read_line(&self, line);
}

gx_status gx_tuning_text(gx_tuning *tuning, const char **text) {
    GXI_REQUIRE(tuning);
    GXI_REQUIRE(text);
    sort(tuning);
    free(tuning->text);
    tuning->text = NULL;
    size_t bytes;
    FILE *file = open_memstream(&tuning->text, &bytes);
    if (!file)
        return out_of_memory();
    (void)fputs(TITLE VERSION "\n", file);
    for (size_t i = 0; i < tuning->count; i++) {
        const entry *next = &tuning->entries[i];
        if (i == 0 || strcmp(next[-1].hardware, next->hardware) != 0)
            (void)fprintf(file, "\n" HARDWARE "%s\n", next->hardware);
        (void)fprintf(file, "%s" GXI_ALGORITHM_WORD "%s\n", next->call, next->algorithm);
    }
    const bool has_failed = ferror(file);
    if (fclose(file) != 0 || has_failed)
        return out_of_memory();
    *text = tuning->text;
    return GX_OK;
}

void gx_tuning_destroy(gx_tuning *tuning) {
    if (!tuning)
        return;
    for (size_t i = 0; i < tuning->count; i++)
        free(tuning->entries[i].hardware);
    free(tuning->entries);
    free(tuning->text);
    free(tuning);
}

const char *gxi_tuned_algorithm(const gx_context *context, const gx_call *call) {
    const gx_tuning *tuning = context->tuning;
    char key[GX_CALL_TEXT_BYTES];
    if (tuning->count == 0 || gxi_call_text(call, false, key) != GX_OK)
        return NULL;
    hardware_name hardware = hardware_of(context);
    const entry *found = bsearch(&(entry){.hardware = hardware.text, .call = key}, tuning->entries,
                                 tuning->count, sizeof *found, compare_keys);
    return found ? found->algorithm : NULL;
}
