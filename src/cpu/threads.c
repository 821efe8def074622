#include "cpu/threads.h"

#include "core/arithmetic.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>

typedef struct loop {
    gxi_cpu_task task;
    const void *closure;
    int64_t tasks;
    int workers;
    femode_t callers;
    atomic_int_fast64_t claimed;
} loop;

static void work(loop *self, int worker, int64_t present) {
    /* Workers take the caller's rounding and flushing, or a result would depend on who made it. */
    femode_t own;
    (void)fegetmode(&own);
    (void)fesetmode(&self->callers);
    /* A worker's first task is fixed, so that a repeated call finds its data in that core's cache.
     * The rest go to whoever is free. */
    for (int64_t index = worker; index < self->tasks;) {
        self->task(self->closure, index, worker);
        if (self->tasks <= present)
            break;
        index = present + atomic_fetch_add_explicit(&self->claimed, 1, memory_order_relaxed);
    }
    (void)fesetmode(&own);
}

/* Each of the host's tasks is one worker, so no two share scratch however they are run. */
static void work_for_host(void *closure, int worker) {
    loop *self = closure;
    work(self, worker, self->workers);
}

static void run_on_openmp(loop *self, int threads) {
    /* The team is always whole, because libgomp ends the threads that a smaller team leaves out. */
#pragma omp parallel num_threads(threads)
    {
        const int worker = omp_get_thread_num();
        const int64_t present = gxi_min(self->workers, omp_get_num_threads());
        if (worker < present)
            work(self, worker, present);
    }
}

void gxi_cpu_parallel_for(const gx_context *context, int workers, int64_t tasks, gxi_cpu_task task,
                          const void *closure) {
    if (workers == 1 || tasks <= 1) {
        for (int64_t index = 0; index < tasks; index++)
            task(closure, index, 0);
        return;
    }
    loop self = {
        .task = task, .closure = closure, .tasks = tasks, .workers = (int)gxi_min(workers, tasks)};
    (void)fegetmode(&self.callers);
    const gx_thread_pool *pool = &context->thread_pool;
    if (pool->parallel_for)
        pool->parallel_for(pool->user, self.workers, work_for_host, &self);
    else
        run_on_openmp(&self, context->info.processors);
}

double gxi_cpu_fork_cycles(const gx_context *context) {
    return 4000 + 500.0 * context->info.processors;
}

int gxi_cpu_workers_for(const gx_context *context, double cycles) {
    const int all = context->info.processors;
    return cycles / all + gxi_cpu_fork_cycles(context) < cycles ? all : 1;
}

/* A forked child would wait forever for the pool's threads, which it does not inherit. With the
 * pool released first, parent and child each start a new one. */
static void release_pool(void) {
    (void)omp_pause_resource_all(omp_pause_hard);
}

static void watch_forks(void) {
    (void)pthread_atfork(release_pool, NULL, NULL);
}

int gxi_cpu_open_threads(int requested) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    return requested > 0 ? requested : omp_get_max_threads();
}
