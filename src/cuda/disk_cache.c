/* A file is the cubin, then a checksum of the key and the cubin. Its name is a hash of the key. */
#include "cuda/disk_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_BYTES (64 << 20)

/* FNV-1a. */
static uint64_t hash_more(uint64_t hash, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001b3U;
    return hash;
}

static uint64_t hash_key(const char *key) {
    return hash_more(0xcbf29ce484222325U, key, strlen(key));
}

/* The key comes last so that two keys with one file name still differ here. */
static uint64_t checksum(const char *key, const gxi_cubin *cubin) {
    return hash_more(hash_more(cubin->size, cubin->bytes, cubin->size), key, strlen(key));
}

static bool find_folder(char *path, size_t size) {
    static const char *const places[][2] = {
        {"GEMMEX_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/gemmex"}, {"HOME", "/.cache/gemmex"}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *base = secure_getenv(places[i][0]);
        if (base && base[0])
            return (size_t)snprintf(path, size, "%s%s", base, places[i][1]) < size;
    }
    return false;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
}

/* Cached code gets run, so only a folder that no other user can write is used. -1 if none. */
static int open_folder(bool create) {
    char path[PATH_MAX];
    if (!find_folder(path, sizeof path))
        return -1;
    if (create)
        make_folders(path);
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (folder < 0 || (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
                       (status.st_mode & (S_IWGRP | S_IWOTH)) == 0))
        return folder;
    close(folder);
    return -1;
}

typedef struct file_name {
    char text[64];
} file_name;

static file_name name_of(const char *key) {
    file_name name;
    (void)snprintf(name.text, sizeof name.text, "%016" PRIx64 ".cubin", hash_key(key));
    return name;
}

static bool read_checked(int file, const char *key, gxi_cubin *cubin) {
    struct stat status;
    uint64_t stored;
    if (fstat(file, &status) != 0 || status.st_size <= (off_t)sizeof stored ||
        status.st_size > MAX_FILE_BYTES)
        return false;
    cubin->size = (size_t)status.st_size - sizeof stored;
    cubin->bytes = malloc(cubin->size);
    return cubin->bytes && read(file, cubin->bytes, cubin->size) == (ssize_t)cubin->size &&
           read(file, &stored, sizeof stored) == sizeof stored && stored == checksum(key, cubin);
}

bool gxi_disk_cache_read(const char *key, gxi_cubin *cubin) {
    *cubin = (gxi_cubin){0};
    const int folder = open_folder(false);
    if (folder < 0)
        return false;
    const int file = openat(folder, name_of(key).text, O_RDONLY | O_CLOEXEC);
    close(folder);
    if (file < 0)
        return false;
    const bool whole = read_checked(file, key, cubin);
    close(file);
    if (!whole) {
        free(cubin->bytes);
        *cubin = (gxi_cubin){0};
    }
    return whole;
}

/* Readers see a whole file or none, since it gets its name by a rename. */
void gxi_disk_cache_write(const char *key, const gxi_cubin *cubin) {
    const int folder = open_folder(true);
    if (folder < 0)
        return;
    const file_name name = name_of(key);
    char draft[sizeof name + 16];
    (void)snprintf(draft, sizeof draft, "%s.%d", name.text, (int)gettid());
    const int file = openat(folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file >= 0) {
        const uint64_t sum = checksum(key, cubin);
        const bool written = write(file, cubin->bytes, cubin->size) == (ssize_t)cubin->size &&
                             write(file, &sum, sizeof sum) == sizeof sum;
        if (close(file) != 0 || !written || renameat(folder, draft, folder, name.text) != 0)
            unlinkat(folder, draft, 0);
    }
    close(folder);
}
