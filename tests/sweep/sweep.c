#include "sweep/sweep.h"

#include "common/device.h"
#include "common/util.h"
#include "sweep/draw.h"
#include "sweep/run_case.h"

#include <errno.h>
#include <inttypes.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FAILURES_SHOWN = 3,  /* for each algorithm */
    DRAWS_PER_CASE = 4,  /* refusals are drawn again, up to this many times over */
    LEAST_RUN_SHARE = 8, /* an algorithm must run one in this many of the cases asked of it */
    MOST_JOBS = 64,
    FLOAT_COST = 4 /* a float product takes the reference this many times an integer one's time */
};

typedef struct effort {
    int kinds, cases, jobs;
    int float_kinds, float_kinds_per_family; /* whichever gives more */
    int float_cases;
    int64_t many_tiles, most_products;
} effort;

/* An algorithm, or the default choice, on either its integer types or its float ones; and how it
 * has done so far. */
typedef struct subject {
    const gx_algorithm_info *algorithm; /* NULL for the default */
    const char *name;
    bool floats;
    gemm_type_list types;
    int kinds, cases;
    atomic_int verdicts[VERDICT_COUNT];
    atomic_int kinds_done;
} subject;

typedef struct sweeper {
    const target *on;
    const sweep_options *options;
    effort effort;
    subject *subjects;
    int subject_count;
    atomic_int next_task, bad_subjects;
} sweeper;

/* A GPU compiles each kind, so it gets few of them, and host threads to compile them on. */
static effort choose_effort(const gx_device_info *device, const sweep_options *options) {
    effort chosen = {.kinds = 48,
                     .float_kinds = 16,
                     .float_kinds_per_family = 4,
                     .cases = 6,
                     .float_cases = 3,
                     .jobs = 1,
                     .many_tiles = 40,
                     .most_products = 1 << 24};
    if (device->device != GX_CPU)
        chosen = (effort){.kinds = COVERING_KINDS,
                          .float_kinds = COVERING_KINDS,
                          .cases = 12,
                          .float_cases = 12,
                          .jobs = (int)min64(sysconf(_SC_NPROCESSORS_ONLN), MOST_JOBS),
                          .many_tiles = device->processors + 1,
                          .most_products = 1 << 29};
    if (options->reduced) {
        chosen.cases = chosen.float_cases = 3;
        chosen.most_products /= 8;
    }
    chosen.cases = thinned(chosen.cases);
    chosen.float_cases = thinned(chosen.float_cases);
    chosen.most_products = thinned((int)chosen.most_products);
    if (options->kinds) {
        chosen.kinds = chosen.float_kinds = options->kinds;
        chosen.float_kinds_per_family = 0;
    }
    if (options->cases)
        chosen.cases = chosen.float_cases = options->cases;
    chosen.jobs = options->jobs ? (int)min64(options->jobs, MOST_JOBS) : chosen.jobs;
    return chosen;
}

static random_source fork_by_name(random_source random, const char *name) {
    for (; *name; name++)
        random = random_fork(random, (unsigned char)*name);
    return random;
}

static gemm_case draw(const sweeper *self, const subject *of, int kind_index, int case_index) {
    const random_source seed = {self->options->seed};
    const random_source own =
        random_fork(fork_by_name(fork_by_name(seed, self->on->label), of->name), of->floats);
    const gemm_kind kind = draw_kind(own, &of->types, kind_index);
    random_source random =
        random_fork(random_fork(own, ~(uint64_t)kind_index), (uint64_t)case_index);

    const gx_context *context = self->on->context;
    const int any = (int)random_between(&random, 0, algorithm_count(context) - 1);
    const int64_t cost = (of->floats ? FLOAT_COST : 1) * (is_complex(kind.dtypes[OP_A]) ? 4 : 1);
    const shape_scale scale = {of->algorithm ? *of->algorithm : *gx_gemm_algorithm(context, any),
                               self->effort.many_tiles, self->effort.most_products / cost};
    /* Kinds start at different families, so that short runs still reach them all. */
    gemm_case test = draw_case(random, &kind, &scale, 5 * kind_index + case_index);
    test.algorithm = of->algorithm ? of->name : NULL;
    return test;
}

static verdict try_case(const sweeper *self, subject *of, int kind_index, int case_index) {
    const gemm_case test = draw(self, of, kind_index, case_index);
    const sweep_options *options = self->options;
    char description[4096];
    FILE *out = fmemopen(description, sizeof description, "w");
    fprintf(out, "%s on %s\n", of->name, self->on->label);
    gemm_case_print(&test, out);
    fprintf(out,
            "    replay: %s --target %s --algorithm %s --seed %" PRIu64 " --case %s%d:%d%s%s%s\n",
            program_invocation_name, self->on->label, of->name, options->seed,
            of->floats ? "f" : "", kind_index, case_index, options->types ? " --type " : "",
            options->types ? options->types : "", options->reduced ? " --reduced" : "");
    fclose(out);

    const case_result result =
        run_case(self->on->context, &test, description, options->timeout_seconds);
    const int earlier = atomic_fetch_add(&of->verdicts[result.verdict], 1);
    static const char *const words[] = {"PASSED", "REFUSED", "FAILED"};
    if (options->replay || (result.verdict == FAILED && earlier < FAILURES_SHOWN))
        printf("%s %s    %s\n", words[result.verdict], description, result.why);
    return result.verdict;
}

static void conclude(sweeper *self, const subject *of) {
    const int failed = of->verdicts[FAILED], ran = of->verdicts[PASSED] + failed;
    const bool too_few = ran * LEAST_RUN_SHARE < of->kinds * of->cases;
    printf("%-26s %-34s %-8s %5d run %5d refused %5d failed%s\n", self->on->label, of->name,
           of->floats ? "floats" : "integers", ran, of->verdicts[REFUSED], failed,
           too_few ? "  TOO FEW RAN" : "");
    fflush(stdout); /* so that a run that is cut short still shows what passed */
    self->bad_subjects += failed > 0 || too_few;
}

/* A task is one kind of one subject, counted through them all. */
static subject *subject_of(const sweeper *self, int *task) {
    for (subject *of = self->subjects; of < self->subjects + self->subject_count; of++) {
        if (*task < of->kinds)
            return of;
        *task -= of->kinds;
    }
    return NULL;
}

static void *work(void *closure) {
    sweeper *self = closure;
    const int threads = omp_get_max_threads();
    if (self->effort.jobs > 1)
        omp_set_num_threads(1); /* for the reference: the other jobs have the other cores */
    subject *of;
    for (int kind = self->next_task++; (of = subject_of(self, &kind)); kind = self->next_task++) {
        int ran = 0;
        for (int index = 0; ran < of->cases && index < of->cases * DRAWS_PER_CASE; index++)
            ran += try_case(self, of, self->options->first_kind + kind, index) != REFUSED;
        if (++of->kinds_done == of->kinds)
            conclude(self, of);
    }
    omp_set_num_threads(threads);
    return NULL;
}

static void run_jobs(sweeper *self) {
    pthread_t threads[MOST_JOBS];
    int started = 0;
    while (started + 1 < self->effort.jobs &&
           pthread_create(&threads[started], NULL, work, self) == 0)
        started++;
    work(self);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

/* A name that does not give D's dtype stands for all of them. */
static bool is_wanted(const gemm_types *types, const gemm_type_list *wanted) {
    for (const gemm_types *named = wanted->types; named < wanted->types + wanted->count; named++)
        if (named->a == types->a && named->b == types->b && named->math == types->math &&
            (named->d == types->d || named->d == usual_output_dtype(named->a)))
            return true;
    return false;
}

static gemm_type_list wanted_types(const char *text) {
    const gemm_type_list all = all_gemm_types();
    if (!text)
        return all;
    const bool floats = strcmp(text, "floats") == 0, integers = strcmp(text, "integers") == 0;
    const gemm_type_list named = floats || integers ? all : gemm_type_list_parse(text);
    gemm_type_list wanted = {0};
    for (const gemm_types *types = all.types; types < all.types + all.count; types++)
        if (is_wanted(types, &named) && !(is_integer(types->a) ? floats : integers))
            wanted.types[wanted.count++] = *types;
    return wanted;
}

/* Says whether it was added, which takes at least one type. The default is given them all. */
static bool add_subject(sweeper *self, const gx_algorithm_info *algorithm, const char *name,
                        const gemm_type_list *wanted, bool floats) {
    subject *added = &self->subjects[self->subject_count];
    *added = (subject){.algorithm = algorithm, .name = name, .floats = floats};
    for (const gemm_types *types = wanted->types; types < wanted->types + wanted->count; types++)
        if (is_integer(types->a) != floats &&
            (!algorithm || algorithm_takes(self->on->context, name, types)))
            added->types.types[added->types.count++] = *types;
    if (added->types.count == 0)
        return false;
    const effort *limits = &self->effort;
    added->kinds = floats ? (int)max64(limits->float_kinds, limits->float_kinds_per_family *
                                                                count_families(&added->types))
                          : limits->kinds;
    added->cases = floats ? limits->float_cases : limits->cases;
    /* What is new for a repeated row is only the format in which its table packs B. */
    if (algorithm && repeats_row(self->on, name) && !self->options->kinds &&
        !self->options->cases) {
        added->kinds = COVERING_KINDS;
        added->cases = 1;
    }
    self->subject_count++;
    return true;
}

static void add_subjects(sweeper *self, const gx_algorithm_info *algorithm,
                         const gemm_type_list *wanted) {
    const sweep_options *options = self->options;
    const char *name = algorithm ? algorithm->name : "default";
    if (options->replay) {
        if (strcmp(name, options->algorithm) == 0)
            add_subject(self, algorithm, name, wanted, options->replay_floats);
    } else if (strstr(name, options->algorithm)) {
        const bool integers = add_subject(self, algorithm, name, wanted, false);
        if (!add_subject(self, algorithm, name, wanted, true) && !integers && !options->types) {
            printf("%-26s %-34s takes no type\n", self->on->label, name);
            /* A GPU may have too little shared memory for a row. */
            self->bad_subjects += gx_context_info(self->on->context)->device == GX_CPU;
        }
    }
}

sweep_totals sweep(const target *on, const sweep_options *options) {
    const int count = algorithm_count(on->context);
    sweeper self = {.on = on,
                    .options = options,
                    .effort = choose_effort(gx_context_info(on->context), options),
                    .subjects = allocate_or_exit(2 * (size_t)(count + 1) * sizeof(subject))};
    const gemm_type_list wanted = wanted_types(options->types);
    for (int index = 0; index <= count; index++)
        add_subjects(&self, gx_gemm_algorithm(on->context, index), &wanted);
    if (!options->replay)
        run_jobs(&self);
    else if (self.subject_count > 0)
        self.bad_subjects =
            try_case(&self, self.subjects, options->replay_kind, options->replay_case) == FAILED;
    free(self.subjects);
    return (sweep_totals){self.subject_count, self.bad_subjects};
}
