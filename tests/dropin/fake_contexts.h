#ifndef DROPIN_FAKE_CONTEXTS_H
#define DROPIN_FAKE_CONTEXTS_H

/* The id of this thread's CUDA context, or 0 for none. */
extern _Thread_local unsigned long long fake_current_context;

#endif
