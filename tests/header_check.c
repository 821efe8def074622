/* Built as strict C99 and, through header_check.cpp, as C++: the headers must compile and link. */
#include <gemmex/blas.h>
#include <gemmex/gemmex.h>
#include <gemmex/tuning.h>

int main(void) {
    return gx_dtype_size(GX_I32) == sizeof(int32_t) ? 0 : 1;
}
