#include "cpu/generic/chain.h"
#include "cpu/rows/instances.h"

void OWN(run_chain)(const gxi_cpu_view *d, const gxi_cpu_view *sums, const gxi_cpu_product *product,
                    int64_t row, int64_t rows, int64_t col, int64_t cols) {
    if (product->block_bits)
        add_block(d, sums, product, row, rows, col, cols);
    else
        run_chain(product, (chain_part){*d, *sums, row, rows, col, cols});
}
