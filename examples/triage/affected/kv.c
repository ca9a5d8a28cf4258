#include "kv.h"

#include <stdlib.h>
#include <string.h>

char *kv_unquote(const char *text) {
    char *value = malloc(strlen(text) + 1);
    size_t length = 0;
    for (const char *at = text + 1; *at != '"'; at++) {
        value[length++] = *at;
    }
    value[length] = '\0';
    return value;
}

char *kv_value(const char *line) {
    const char *equals = strchr(line, '=');
    if (equals == NULL) {
        return NULL;
    }
    return equals[1] == '"' ? kv_unquote(equals + 1) : strdup(equals + 1);
}
