/* Drawn operands for a parsed call, on the host and on a device. Failures exit. */
#ifndef CLI_PROFILE_CALL_DATA_H
#define CLI_PROFILE_CALL_DATA_H

#include <gemmex/tuning.h>
#include <stdbool.h>

enum { CALL_MOST_SETS = 64, CALL_ON_HOST = -1 };

/* In the order of Composable Kernel's `init`. */
typedef enum call_values { CALL_ZEROS, CALL_SMALL_INTEGERS, CALL_RANDOM } call_values;

typedef struct operand_data {
    bool is_output;
    size_t set_bytes;
    unsigned char *host;   /* of an output, what the reference writes, or a copy of the device's */
    unsigned char *device; /* the sets, one after another */
    void **pointers;       /* likewise on the device, for an array of them */
} operand_data;

typedef struct call_data {
    gx_context *context;
    gx_call *call;
    unsigned pointer_arrays;
    int set_count;
    bool has_reference;
    operand_data *operands;
    gx_packed *packed[CALL_MOST_SETS];
    const gx_tensor *b; /* which a packed one displaces */
} call_data;

/* What a call must move at least, and its multiplications plus additions. */
double bytes_of_call(const gx_call *call);
double operations_of_call(const gx_call *call);

void call_data_open(call_data *self, gx_context *context, gx_call *call, call_values values,
                    int sets);
/* It leaves the call as it found it, but for its addresses. */
void call_data_close(call_data *self);

/* Points the call's descriptor at one of the device's sets, or at the host's. */
void call_data_bind(call_data *self, int set);

/* These take the first set's outputs. The first overwrites them, so that an earlier result cannot
 * pass for the next. The second brings them to the host. */
void call_data_spoil(call_data *self);
void call_data_fetch(call_data *self);
bool call_data_verify(call_data *self, char *why, size_t room);

#endif
