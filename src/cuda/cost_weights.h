/* The constants of the GPU's cost model, in nanoseconds unless noted. */
#ifndef GXI_CUDA_COST_WEIGHTS_H
#define GXI_CUDA_COST_WEIGHTS_H

/* Each family has its own set of these. */
#define GXI_CUDA_FAMILY_WEIGHTS(X)                                                                 \
    X(launch)                                                                                      \
    X(unoverlapped_launch) /* more, if the next kernel finds no room to start early */             \
    X(read_byte)           /* this and the next two: in bytes at the memory's peak rate */         \
    X(written_byte)                                                                                \
    X(split_sector_byte)                                                                           \
    X(l2_byte) /* this and the next: of one multiprocessor's share of the L2 */                    \
    X(l2_line)

#define GXI_CUDA_KERNEL_WEIGHTS(X)                                                                 \
    /* wgmma's throughput, for a step of a tile. */                                                \
    X(wgmma_area)                                                                                  \
    X(wgmma_line)                                                                                  \
    X(wgmma_a_in_registers)                                                                        \
    X(wgmma_b_transposed)                                                                          \
    X(wgmma_loaded_byte)                                                                           \
    /* Its latency, for a step. */                                                                 \
    X(wgmma_step)                                                                                  \
    X(wgmma_step_a_in_registers)                                                                   \
    X(wgmma_step_b_transposed)                                                                     \
    X(wgmma_load)                                                                                  \
    /* For a tile, and for each element that it stores. */                                         \
    X(wgmma_tile)                                                                                  \
    X(stored_by_tma)                                                                               \
    X(stored_by_rows)                                                                              \
    X(stored_by_columns)                                                                           \
    X(store_not_hidden) /* a share */                                                              \
    /* The passes before it. */                                                                    \
    X(pass)                                                                                        \
    X(copied_byte) /* in bytes at the memory's peak rate */                                        \
    X(copy_block)                                                                                  \
    /* A warp's work under mma.sync, for a step. */                                                \
    X(mma_step)                                                                                    \
    X(mma_chunk)                                                                                   \
    X(mma_shifted_chunk)                                                                           \
    X(mma_fragment)                                                                                \
    X(mma_transposed_fragment)                                                                     \
    X(mma_block)                                                                                   \
    /* And for a tile. */                                                                          \
    X(mma_setup)                                                                                   \
    X(mma_team_setup)                                                                              \
    X(mma_element)                                                                                 \
    X(mma_lone_warp) /* how much slower that work goes with no other warp to overlap it */         \
    X(mma_load)                                                                                    \
    X(mma_tile)                                                                                    \
    X(mma_shifted_tile)                                                                            \
    X(mma_loaded_byte)                                                                             \
    /* Adding split sums. */                                                                       \
    X(split_sum)                                                                                   \
    X(split_sum_element)                                                                           \
    X(split_sum_split)

#define GXI_CUDA_WEIGHT(name) double name;

typedef struct gxi_cuda_family_weights {
    GXI_CUDA_FAMILY_WEIGHTS(GXI_CUDA_WEIGHT)
} gxi_cuda_family_weights;

typedef struct gxi_cuda_weights {
    gxi_cuda_family_weights wgmma, mma;
    GXI_CUDA_KERNEL_WEIGHTS(GXI_CUDA_WEIGHT)
} gxi_cuda_weights;

extern const gxi_cuda_weights gxi_cuda_hopper_weights;

#endif
