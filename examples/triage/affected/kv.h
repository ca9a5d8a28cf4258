#ifndef KV_H
#define KV_H

/* The value of a `key=value` or `key="value"` line, or NULL. The caller frees it. */
char *kv_value(const char *line);

#endif
