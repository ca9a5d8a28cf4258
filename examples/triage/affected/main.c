#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kv.h"

int main(void) {
    char buffer[256];
    while (fgets(buffer, sizeof buffer, stdin) != NULL) {
        char *line = strndup(buffer, strcspn(buffer, "\r\n"));
        char *value = kv_value(line);
        puts(value != NULL ? value : "(none)");
        free(value);
        free(line);
    }
    return 0;
}
