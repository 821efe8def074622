/* PyTorch, as the peer for epilogues and pooling, and its cuDNN. python/server.py runs them in a
 * process of its own, which answers one line with another. */
#include "cuda/runtime.h"
#include "embed.h"

#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

EMBED_TEXT(recording_py, BENCH_FOLDER "/cuda/python/recording.py");
EMBED_TEXT(gemm_peer_py, BENCH_FOLDER "/cuda/python/gemm_peer.py");
EMBED_TEXT(pool_peers_py, BENCH_FOLDER "/cuda/python/pool_peers.py");
EMBED_TEXT(server_py, BENCH_FOLDER "/cuda/python/server.py");

/* Its arguments are the device, then the name and text of each module, after those that it imports.
 */
static const char loader[] = "import sys, types\n"
                             "for name, text in zip(sys.argv[2::2], sys.argv[3::2]):\n"
                             "    module = sys.modules[name] = types.ModuleType(name)\n"
                             "    exec(text, vars(module))\n"
                             "module.serve(sys.argv[1])\n";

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
    const char *const arguments[] = {
        "python3",    "-c",         loader,        device,   "recording", recording_py, "gemm_peer",
        gemm_peer_py, "pool_peers", pool_peers_py, "server", server_py,   NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    pid_t child;
    (void)posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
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
             "prepare gemm %s %s %s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s %s %d\n",
             gx_dtype_name(spec->types.a), gx_dtype_name(spec->types.b),
             gx_dtype_name(spec->types.d), spec->batch, spec->m, spec->n, spec->k,
             spec->layout.name, spec->epilogue.name, work->set_count);
    return strcmp(ask(line).text, "ready\n") == 0 ? "time gemm\n" : NULL;
}

/* A peer's state is its request. */
static double time_itself(void *state) {
    const double seconds = strtod(ask(state).text, NULL);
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

static bool prepares_pooling(const char *peer, const pool_workload *work) {
    const pool_spec *spec = &work->spec;
    const int axes = spec->rank - 2;
    char line[600];
    snprintf(line, sizeof line, "prepare %s %s %s %s %s %s %s %s %s %d\n", peer,
             pool_pass_name(spec->pass), gx_dtype_name(spec->dtype),
             spec->channels_last ? "last" : "first", spec->indices.name,
             list_text_of(spec->shape, spec->rank).text, list_text_of(spec->window, axes).text,
             list_text_of(spec->stride, axes).text, list_text_of(spec->before, axes).text,
             work->set_count);
    return is_there() && strcmp(ask(line).text, "ready\n") == 0;
}

static void *prepare_pytorch_pool(const pool_workload *work) {
    return prepares_pooling("pool", work) ? "time pool\n" : NULL;
}

static void *prepare_cudnn_pool(const pool_workload *work) {
    return prepares_pooling("cudnn", work) ? "time cudnn\n" : NULL;
}

const pool_contender pytorch_pool_peer = {
    .name = "PyTorch", .prepare = prepare_pytorch_pool, .time_itself = time_itself};
const pool_contender cudnn_pool_peer = {
    .name = "cuDNN", .prepare = prepare_cudnn_pool, .time_itself = time_itself};
