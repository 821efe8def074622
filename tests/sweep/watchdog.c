#include "sweep/watchdog.h"

#include "common/util.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const int watched[] = {SIGALRM, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

static pthread_mutex_t device_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction displaced[COUNT(watched)];
static const char *running;

static void say(const char *text) {
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        _exit(EXIT_FAILURE);
}

/* cmocka's own handler would jump to the main thread's stack from whichever thread faulted. */
static void report_and_die(int number) {
    say(number == SIGALRM ? "HUNG " : "CRASHED ");
    say(running);
    signal(number, SIG_DFL);
    raise(number);
}

void watchdog_enter(const char *description, unsigned seconds) {
    pthread_mutex_lock(&device_lock);
    running = description;
    const struct sigaction action = {.sa_handler = report_and_die};
    for (int i = 0; i < COUNT(watched); i++)
        sigaction(watched[i], &action, &displaced[i]);
    alarm(seconds);
}

void watchdog_leave(void) {
    alarm(0);
    for (int i = 0; i < COUNT(watched); i++)
        sigaction(watched[i], &displaced[i], NULL);
    pthread_mutex_unlock(&device_lock);
}
