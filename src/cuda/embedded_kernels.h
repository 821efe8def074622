/* The files of kernels/, as text. embed_kernels.cmake writes the definitions. */
#ifndef GXI_CUDA_EMBEDDED_KERNELS_H
#define GXI_CUDA_EMBEDDED_KERNELS_H

extern const int gxi_kernel_file_count;
extern const char *const gxi_kernel_file_names[];
extern const char *const gxi_kernel_file_texts[];
extern const char gxi_kernel_files_digest[];

#endif
