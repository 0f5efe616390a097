#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char message[MAX_MESSAGE_BYTES + 32];

static const char *prefix_of(Status status) {
    switch (status) {
    case STATUS_UNSUPPORTED: return "unsupported: ";
    case STATUS_COMPILE: return "compile error: ";
    case STATUS_FAULT: return "device fault: ";
    default: return "";
    }
}

void status_record(Status status, const char *format, ...) {
    char text[MAX_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    snprintf(message, sizeof message, "%s%s", prefix_of(status), text);
}

const char *status_message(void) {
    return message;
}
