/* A child process that prints tracepoints, so that a crash or a stall ends only that. */
#ifndef PDX_CAPTURE_TRACEPOINT_CHILD_H
#define PDX_CAPTURE_TRACEPOINT_CHILD_H

#include <sys/types.h>

#include "capture/tracepoint/trace_text.h"

enum {
	PDX_CHILD_SAMPLES = 1 << 13,
	PDX_CHILD_RAW_SIZE = 1 << 20,
	PDX_CHILD_TEXTS_SIZE = 4 << 20,
	PDX_TRACE_TEXT_MAX = 256 << 10,
};

/* In memory that both share. */
struct pdx_trace_exchange {
	size_t sample_count;
	struct pdx_child_sample {
		const struct pdx_tracepoint *tracepoint; /* NULL asks for an empty text */
		size_t size;
	} samples[PDX_CHILD_SAMPLES];
	uint8_t raw[PDX_CHILD_RAW_SIZE]; /* of one after the other */

	/* As many as fit, each with a NUL. One is empty if the library gave none. */
	volatile size_t text_count;
	char texts[PDX_CHILD_TEXTS_SIZE];
};

/* Set the first three members, and zero the rest. The process starts when it is needed. */
struct pdx_trace_child {
	const struct pdx_tracing *tracing;
	pdx_kernel_symbol_fn *name_symbol;
	void *context;

	struct pdx_trace_exchange *exchange;
	pid_t pid; /* 0 while there is none */
	int socket;
};

enum pdx_status pdx_trace_child_init(struct pdx_trace_child *child, struct pdx_error *err);
void pdx_trace_child_fini(struct pdx_trace_child *child);

/* Has the exchange's samples printed. Leave it alone until the wait is over. */
enum pdx_status pdx_trace_child_start(struct pdx_trace_child *child, struct pdx_error *err);

/* If *failed, that was at the first sample without a text. */
enum pdx_status pdx_trace_child_wait(struct pdx_trace_child *child, bool *failed,
				     struct pdx_error *err);

#endif
