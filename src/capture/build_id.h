/* The build id of a binary, as perf.data and ELF files hold it. */
#ifndef PDX_CAPTURE_BUILD_ID_H
#define PDX_CAPTURE_BUILD_ID_H

#include <stdbool.h>
#include <stdint.h>

enum { PDX_BUILD_ID_MAX = 20, PDX_BUILD_ID_TEXT_SIZE = 2 * PDX_BUILD_ID_MAX + 1 };

struct pdx_build_id {
	uint8_t bytes[PDX_BUILD_ID_MAX]; /* zero from size on; perf cuts a longer id short */
	uint32_t size;			 /* 0 if there is none */
};

/* Older captures pad a short id with zeros and lose its size, so sizes are not compared. */
bool pdx_build_id_equal(const struct pdx_build_id *a, const struct pdx_build_id *b);

/* In hex; empty if there is none. Returns text. */
const char *pdx_build_id_text(const struct pdx_build_id *id, char text[PDX_BUILD_ID_TEXT_SIZE]);

#endif
