/* Runs the gemmex command that was built beside the test, in a folder of its own. */
#ifndef SUPPORT_COMMAND_H
#define SUPPORT_COMMAND_H

#include <stddef.h>

/* cmocka fixtures: make a temporary folder the current one, and remove it. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

#define command_test(test)                                                                         \
    cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

typedef struct file_text {
    size_t bytes;
    char text[16384]; /* followed by a 0 */
} file_text;

file_text read_file(const char *path);
void write_file(const char *path, const void *data, size_t bytes);

/* A .npy file of version `major`.0 with exactly this header. */
void write_npy(const char *path, int major, const char *header, const void *data, size_t bytes);

/* The header of an array in C order, as NumPy writes it. */
#define NPY(descr, shape) "{'descr': '" descr "', 'fortran_order': False, 'shape': " shape ", }"

/* Runs a shell line in which `gemmex` is the command, and asserts its exit status. Returns its
 * standard output if that is 0, and else its standard error followed by its output. */
const char *run_command(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The line exits as after bad input, and its message contains `words`. */
#define assert_rejects(line, words) assert_contains(run_command(2, "%s", line), words)

#endif
