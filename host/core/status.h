/* Errors below the bindings: a function returns a Status and leaves its message here. */
#pragma once

typedef enum {
    STATUS_OK,
    STATUS_INVALID,     /* the caller's arguments are wrong */
    STATUS_UNSUPPORTED, /* a valid problem that this implementation does not take */
    STATUS_UNAVAILABLE, /* a library or a device is missing */
    STATUS_NO_MEMORY,   /* nothing was written, so the call may be retried after a collection */
    STATUS_COMPILE,
    STATUS_FAULT,  /* the device's context is dead for the rest of the process */
    STATUS_FAILED, /* the system or a library refused */

    /* What the emulator finds in a kernel. The device stays usable. */
    STATUS_STRAY_READ,
    STATUS_STRAY_WRITE,
    STATUS_MISALIGNED,
    STATUS_RACE,
    STATUS_UNINITIALISED,
    STATUS_BARRIER,
    STATUS_TRAP, /* a failed assert, a trap or a full stack */
} Status;

/* The word by which scripts know a status: "unsupported", "race". */
const char *status_kind(Status status);

/* Room for a compiler's log, whose first errors are the ones that matter. */
enum { MAX_MESSAGE_BYTES = 16384 };

/* Sets the message. Its arguments may include the previous message.
 * "unsupported: ", "compile error: " and "device fault: " are put in front for those statuses, and the
 * kind for the emulator's. */
void status_record(Status status, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));

/* Sets the message and yields `status`: return fail(STATUS_INVALID, "x is %s", name); */
#define fail(status, ...) (status_record(status, __VA_ARGS__), (Status)(status))

/* The same, for a malloc that has failed. */
#define out_of_host_memory() fail(STATUS_NO_MEMORY, "out of host memory")

/* The message of this thread's latest failure. */
const char *status_message(void);

/* The same, without what was put in front. */
const char *status_reason(void);

/* Returns from the calling function if `call` fails. Only for use while nothing needs releasing. */
#define TRY(call)                                       \
    do {                                                \
        Status try_status = (call);                     \
        if (try_status != STATUS_OK) return try_status; \
    } while (0)
