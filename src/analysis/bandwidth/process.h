/* The name of a process that is still running, which logs of perf stat -p do not hold. */
#ifndef PDX_ANALYSIS_BANDWIDTH_PROCESS_H
#define PDX_ANALYSIS_BANDWIDTH_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

enum { PDX_PROCESS_NAME_SIZE = 80 };

/* False if it is gone, or is younger than the directory of logs and so only has the same number. */
bool pdx_process_name(int64_t pid, const char *directory, char name[PDX_PROCESS_NAME_SIZE]);

#endif
