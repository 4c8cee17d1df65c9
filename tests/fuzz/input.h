/* What the fuzz targets share. */
#ifndef PDX_TESTS_FUZZ_INPUT_H
#define PDX_TESTS_FUZZ_INPUT_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input as a file in memory, for parsers that take a path. */
struct fuzz_file {
	int fd;
	char path[32];
};

struct fuzz_file fuzz_file_open(const uint8_t *data, size_t size);
void fuzz_file_close(const struct fuzz_file *file);

#endif
