/* The address filters of `perf record --filter`, which keep some code out of a trace. */
#ifndef PDX_PT_FILTERS_H
#define PDX_PT_FILTERS_H

#include "locate/resolver.h"

/* Processors have two or four. */
enum { PDX_PT_MOST_FILTERS = 8 };

struct pdx_pt_filters {
	unsigned count;
	struct pdx_pt_filter {
		bool stops;	      /* tracing stops in the range; else it is on only there */
		uint64_t file;	      /* a hash of the file's name; 0 for the kernel */
		uint64_t start, size; /* offsets in that file, or addresses in the kernel */
	} items[PDX_PT_MOST_FILTERS];
};

/* Reads text such as "filter 0x1000/0x10@/bin/ls,stop 0x2000/0x8@/bin/ls". False if it cannot. */
bool pdx_pt_filters_parse(struct pdx_pt_filters *filters, const char *text, size_t length);

/*
 * Whether a branch from traced code, between two image addresses of a binary, goes to code that is
 * not traced. Adding `bias` gives the recorded addresses.
 */
bool pdx_pt_filters_exclude(const struct pdx_pt_filters *filters, const struct pdx_binary *binary,
			    uint64_t bias, uint64_t from, uint64_t to);

#endif
