/* The chance that a standard normal number exceeds t, for GELU, as a cubic in t for each piece.
 * Piece i lies around i / GXI_TAIL_PIECES_IN_1, and the last is 0. */
#ifndef GXI_CPU_NORMAL_TAIL_H
#define GXI_CPU_NORMAL_TAIL_H

#define GXI_TAIL_PIECES 32
#define GXI_TAIL_PIECES_IN_1 5.75F
#define GXI_TAIL_END ((GXI_TAIL_PIECES - 1) / GXI_TAIL_PIECES_IN_1)
#define GXI_TAIL_TERMS 4

/* The highest power comes first. */
extern float gxi_cpu_normal_tail[GXI_TAIL_TERMS][GXI_TAIL_PIECES];

/* Fills it in, the first time. */
void gxi_cpu_fit_normal_tail(void);

#endif
