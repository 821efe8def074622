#include "formats/npy.h"

#include "common/gemm_types.h"
#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"
#include "formats/atomic_file.h"
#include "formats/npy_header.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "\x93NUMPY"
#define LITTLE_ENDIAN_HOST (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    VERSION_1_PREFIX_BYTES = MAGIC_BYTES + 4,
    LONGEST_HEADER = 1 << 20, /* an array of numbers needs about 200 bytes */
    DATA_ALIGNMENT = 64
};

static const char *const type_codes[DTYPE_COUNT] = {
    [GX_I8] = "i1",  [GX_U8] = "u1",  [GX_I32] = "i4", [GX_I64] = "i8",  [GX_F16] = "f2",
    [GX_F32] = "f4", [GX_F64] = "f8", [GX_C64] = "c8", [GX_C128] = "c16"};

typedef struct source {
    const char *path;
    FILE *file;
} source;

static void read_exactly(source from, void *to, size_t bytes, const char *part) {
    if (fread(to, 1, bytes, from.file) == bytes)
        return;
    if (ferror(from.file))
        fatal(EXIT_BAD_INPUT, "%s: %s", from.path, strerror(errno));
    fatal(EXIT_BAD_INPUT, "%s: truncated: the file ends inside its %s", from.path, part);
}

static size_t read_header_length(source from) {
    unsigned char magic[MAGIC_BYTES] = {0}, version[2], length[4] = {0};
    const bool whole = fread(magic, 1, sizeof magic, from.file) == sizeof magic;
    if (ferror(from.file))
        fatal(EXIT_BAD_INPUT, "%s: %s", from.path, strerror(errno));
    if (!whole || memcmp(magic, MAGIC, sizeof magic) != 0)
        fatal(EXIT_BAD_INPUT, "%s: not a .npy file: %s", from.path,
              memcmp(magic, "PK", 2) == 0 ? "it is a zip or .npz archive; write it with numpy.save"
                                          : "it does not start with \\x93NUMPY");
    read_exactly(from, version, sizeof version, "header");
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        fatal(EXIT_BAD_INPUT, "%s: .npy version %d.%d is not 1.0, 2.0 or 3.0", from.path,
              version[0], version[1]);
    read_exactly(from, length, version[0] == 1 ? 2 : 4, "header");
    return length[0] | (size_t)length[1] << 8 | (size_t)length[2] << 16 | (size_t)length[3] << 24;
}

static npy_header read_header(source from) {
    const size_t length = read_header_length(from);
    if (length > LONGEST_HEADER)
        fatal(EXIT_BAD_INPUT, "%s: its header claims to be %zu bytes long; the limit is %d",
              from.path, length, LONGEST_HEADER);
    char *text = allocate_or_exit(length + 1);
    read_exactly(from, text, length, "header");
    text[length] = '\0';
    npy_header header;
    const char *fault = npy_header_parse(text, &header);
    free(text);
    if (fault)
        fatal(EXIT_BAD_INPUT, "%s: its header %s", from.path, fault);
    return header;
}

static gx_dtype dtype_of(const char *path, const char *descr) {
    const char *code = descr + (strspn(descr, "<>|=") > 0);
    for (int dtype = 0; dtype < COUNT(type_codes); dtype++)
        if (type_codes[dtype] && strcmp(code, type_codes[dtype]) == 0)
            return (gx_dtype)dtype;
    fatal(EXIT_BAD_INPUT,
          "%s: its type '%s' is not int8, uint8, int32, int64, float16, float32, float64, "
          "complex64 or complex128",
          path, descr);
}

static host_array lay_out(const char *path, const npy_header *header) {
    host_array array = {.tensor = {.dtype = dtype_of(path, header->descr),
                                   .layout = GX_STRIDED,
                                   .rank = header->rank}};
    int64_t elements = 1, bytes = 0;
    for (int i = 0; i < header->rank; i++) {
        const int axis = header->fortran_order ? i : header->rank - 1 - i;
        array.tensor.shape[axis] = header->shape[axis];
        array.tensor.strides[axis] = elements;
        if (__builtin_mul_overflow(elements, header->shape[axis], &elements) ||
            __builtin_mul_overflow(elements, gx_dtype_size(array.tensor.dtype), &bytes))
            fatal(EXIT_BAD_INPUT, "%s: its header claims a shape whose size overflows 64 bits",
                  path);
    }
    array.bytes = (size_t)elements * gx_dtype_size(array.tensor.dtype);
    return array;
}

/* Before anything is allocated. A pipe has no size, and is found out as it is read. */
static void check_size(source from, size_t bytes) {
    struct stat status;
    if (fstat(fileno(from.file), &status) != 0 || !S_ISREG(status.st_mode))
        return;
    const size_t left = (size_t)(status.st_size - ftello(from.file));
    if (left != bytes)
        fatal(EXIT_BAD_INPUT, "%s: %s: its header claims %zu bytes of data, but it holds %zu",
              from.path, left < bytes ? "truncated" : "too long", bytes, left);
}

static void swap_bytes(const host_array *array) {
    const size_t size = part_size(array->tensor.dtype);
    unsigned char *data = array->tensor.data;
    for (size_t start = 0; start < array->bytes; start += size) {
        for (size_t low = start, high = start + size - 1; low < high; low++, high--) {
            const unsigned char kept = data[low];
            data[low] = data[high];
            data[high] = kept;
        }
    }
}

host_array npy_read(const char *path, FILE *file) {
    const source from = {path, file};
    const npy_header header = read_header(from);
    host_array array = lay_out(path, &header);
    check_size(from, array.bytes);
    if (array.bytes / (size_t)sysconf(_SC_PAGESIZE) > (size_t)sysconf(_SC_PHYS_PAGES))
        fatal(EXIT_BAD_INPUT,
              "%s: its header claims %zu bytes of data, more than this machine's memory", path,
              array.bytes);
    array.tensor.data = allocate_or_exit(array.bytes);
    read_exactly(from, array.tensor.data, array.bytes, "data");

    if (header.descr[0] == (LITTLE_ENDIAN_HOST ? '>' : '<'))
        swap_bytes(&array);
    return array;
}

bool npy_has_dtype(gx_dtype dtype) {
    return type_codes[dtype] != NULL;
}

void npy_write(const char *path, const host_array *array) {
    const gx_tensor *tensor = &array->tensor;
    char head[8 * DATA_ALIGNMENT] = MAGIC "\x01"; /* version 1.0, with room for any shape */
    char *const text = head + VERSION_1_PREFIX_BYTES;
    const size_t room = sizeof head - VERSION_1_PREFIX_BYTES;
    const int used = snprintf(
        text, room, "{'descr': '%c%s', 'fortran_order': False, 'shape': %s, }",
        LITTLE_ENDIAN_HOST ? '<' : '>', type_codes[tensor->dtype], shape_text_of(tensor).text);
    const int total = (int)round_up(VERSION_1_PREFIX_BYTES + used + 1, DATA_ALIGNMENT);
    const int length = total - VERSION_1_PREFIX_BYTES;
    memset(text + used, ' ', (size_t)(length - used));
    head[total - 1] = '\n';
    text[-2] = (char)(length & 0xff);
    text[-1] = (char)(length >> 8);
    const file_piece pieces[] = {{head, (size_t)total}, {tensor->data, array->bytes}};
    write_file_atomically(path, pieces, COUNT(pieces));
}
