#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[MAX_MESSAGE_BYTES + 32];
static _Thread_local size_t reason_at;

const char *status_kind(Status status) {
    switch (status) {
    case STATUS_UNSUPPORTED: return "unsupported";
    case STATUS_NO_MEMORY: return "memory";
    case STATUS_COMPILE: return "compile";
    case STATUS_FAULT: return "crash";
    case STATUS_STRAY_READ: return "stray read";
    case STATUS_STRAY_WRITE: return "stray write";
    case STATUS_MISALIGNED: return "misaligned";
    case STATUS_RACE: return "race";
    case STATUS_UNINITIALISED: return "uninitialised";
    case STATUS_BARRIER: return "barrier";
    case STATUS_TRAP: return "trap";
    default: return "error";
    }
}

static const char *prefix_of(Status status) {
    if (status == STATUS_COMPILE) return "compile error";
    if (status == STATUS_FAULT) return "device fault";
    return status == STATUS_UNSUPPORTED || status >= STATUS_STRAY_READ ? status_kind(status) : "";
}

void status_record(Status status, const char *format, ...) {
    char text[MAX_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *prefix = prefix_of(status);
    snprintf(message, sizeof message, "%s%s%s", prefix, *prefix ? ": " : "", text);
    reason_at = *prefix ? strlen(prefix) + strlen(": ") : 0;
}

const char *status_message(void) {
    return message;
}

const char *status_reason(void) {
    return message + reason_at;
}
