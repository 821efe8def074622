#include "support/command.h"

#include "common/util.h"
#include "support/testing.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[PATH_MAX];

int enter_scratch_folder(NO_STATE) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/gemmex-test-XXXXXX", parent ? parent : P_tmpdir);
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int leave_scratch_folder(NO_STATE) {
    return chdir("..") || nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static FILE *open_file(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file)
        fatal(EXIT_FAILURE, "%s: %s", path, strerror(errno));
    return file;
}

file_text read_file(const char *path) {
    file_text contents = {0};
    FILE *file = open_file(path, "rb");
    contents.bytes = fread(contents.text, 1, sizeof contents.text - 1, file);
    fclose(file);
    return contents;
}

void write_file(const char *path, const void *data, size_t bytes) {
    FILE *file = open_file(path, "wb");
    assert_int_equal(fwrite(data, 1, bytes, file), bytes);
    assert_int_equal(fclose(file), 0);
}

void write_npy(const char *path, int major, const char *header, const void *data, size_t bytes) {
    const size_t length = strlen(header) + 1;
    FILE *file = open_file(path, "wb");
    fprintf(file, "\x93NUMPY%c%c", major, 0);
    for (int byte = 0; byte < (major == 1 ? 2 : 4); byte++)
        fputc((int)(length >> 8 * byte & 0xff), file);
    fprintf(file, "%s\n", header);
    assert_int_equal(fwrite(data, 1, bytes, file), bytes);
    assert_int_equal(fclose(file), 0);
}

const char *run_command(int status, const char *format, ...) {
    static file_text output;
    char self[PATH_MAX] = "", line[1024], script[sizeof line + 128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    setenv("GEMMEX_TEST_BIN", dirname(self), 1);
    snprintf(script, sizeof script,
             "PATH=$GEMMEX_TEST_BIN:$PATH; (%s) >.out 2>.err; s=$?; cat .out >>.err; exit $s",
             line);

    const int result = system(script); /* NOLINT(cert-env33-c): the shell is what is wanted */
    output = read_file(result == 0 ? ".out" : ".err");
    if (!WIFEXITED(result) || WEXITSTATUS(result) != status)
        fail_msg("`%s` exited with %d, not %d: %s", line, WEXITSTATUS(result), status, output.text);
    return output.text;
}
