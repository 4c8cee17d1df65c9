/* Fitting glibc's allocator to a process that is short-lived, and has many threads. */
#ifndef PDX_CLI_HEAP_H
#define PDX_CLI_HEAP_H

/* Call it first. */
void cli_tune_heap(void);

#endif
