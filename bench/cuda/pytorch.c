/* PyTorch, as the peer for epilogues. pytorch_peer.py runs it in a process of its own, which
 * answers one line with another. */
#include "cuda/runtime.h"
#include "embed.h"

#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

EMBED_TEXT(pytorch_script, EMBEDDED_PATH);

/* The process leaves when this one does. */
static int channel = -1;
static FILE *answers;

typedef struct answer {
    char text[256];
} answer;

/* Empty if the process has gone. */
static answer listen_to_it(void) {
    answer heard;
    if (!answers || !fgets(heard.text, sizeof heard.text, answers))
        heard.text[0] = '\0';
    return heard;
}

static answer ask(const char *line) {
    return send(channel, line, strlen(line), MSG_NOSIGNAL) < 0 ? (answer){""} : listen_to_it();
}

static void spawn(void) {
    int ends[2], ordinal = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    REQUIRE_CUDA(cudaGetDevice(&ordinal));
    char device[32];
    snprintf(device, sizeof device, "cuda:%d", ordinal);
    char *const arguments[] = {"python3", "-c", (char *)pytorch_script, device, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    pid_t child;
    (void)posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    channel = ends[0];
    answers = fdopen(channel, "r");
}

/* Importing it takes seconds, so that waits until a case needs it. */
static bool is_there(void) {
    static answer version;
    if (channel < 0) {
        spawn();
        version = listen_to_it();
        if (version.text[0])
            printf("\n   PyTorch %s", version.text);
        else
            puts("\n   PyTorch is not timed: python3 cannot run it on this GPU");
    }
    return version.text[0] != '\0';
}

static bool takes(const gemm_spec *spec, bool packed_b) {
    return !packed_b && has_epilogue(&spec->epilogue) && !has_zero_points(&spec->epilogue) &&
           !spec->epilogue.blocks && is_there();
}

static void *prepare(const workload *work, bool packed_b, int variant, gx_stream stream) {
    (void)packed_b, (void)stream;
    if (variant > 0)
        return NULL;
    const gemm_spec *spec = &work->spec;
    char line[400];
    snprintf(line, sizeof line,
             "prepare %s %s %s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s %s %d\n",
             gx_dtype_name(spec->types.a), gx_dtype_name(spec->types.b),
             gx_dtype_name(spec->types.d), spec->batch, spec->m, spec->n, spec->k,
             spec->layout.name, spec->epilogue.name, work->set_count);
    return strcmp(ask(line).text, "ready\n") == 0 ? &channel : NULL;
}

static double time_itself(void *state) {
    (void)state;
    const double seconds = strtod(ask("time\n").text, NULL);
    if (!(seconds > 0))
        fatal(EXIT_FAILURE, "PyTorch failed while it was timed");
    return seconds;
}

static void release(void *state) {
    (void)state;
}

/* It checks its own results. */
const contender pytorch_peer = {.name = "PyTorch",
                                .rated = true,
                                .takes = takes,
                                .prepare = prepare,
                                .release = release,
                                .time_itself = time_itself,
                                .unverified = true};
