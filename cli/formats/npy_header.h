/* The Python dictionary at the start of a .npy file. */
#ifndef CLI_FORMATS_NPY_HEADER_H
#define CLI_FORMATS_NPY_HEADER_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

typedef struct npy_header {
    char descr[32]; /* NumPy's name for the element type, such as "<i4" */
    bool fortran_order;
    int rank;
    int64_t shape[GX_MAX_RANK];
} npy_header;

/* Returns NULL, or what is wrong with `text`, as words that follow "its header ". */
const char *npy_header_parse(const char *text, npy_header *header);

#endif
