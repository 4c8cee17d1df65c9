/*
 * Tracepoint samples as text, by the print formats in the capture's tracing data.
 *
 * Those formats are small programs, and libtraceevent trusts both them and the data that it runs
 * them on. So it runs in a child process, on a batch of samples at a time. Where it fails, a
 * sample's text is its fields as NAME=VALUE.
 */
#ifndef PDX_CAPTURE_TRACEPOINT_TRACE_TEXT_H
#define PDX_CAPTURE_TRACEPOINT_TRACE_TEXT_H

#include "capture/tracepoint/tracing.h"

struct pdx_trace_batch;

/* The kernel function that holds *address, which it moves to its start; or NULL. */
typedef const char *pdx_kernel_symbol_fn(void *context, uint64_t *address);

/*
 * The arguments are borrowed. name_symbol may be NULL. It is called in the child, which sees memory
 * as it was at some earlier advance.
 */
enum pdx_status pdx_trace_batch_new(struct pdx_trace_batch **batch,
				    const struct pdx_capture *capture,
				    pdx_kernel_symbol_fn *name_symbol, void *context,
				    struct pdx_diagnostics *diags, struct pdx_error *err);
void pdx_trace_batch_free(struct pdx_trace_batch *batch); /* accepts NULL */

/* Copies a sample, whose event must have a tracepoint. The tag comes back with its text. */
enum pdx_status pdx_trace_batch_add(struct pdx_trace_batch *batch, const struct pdx_record *sample,
				    size_t tag, struct pdx_error *err);

typedef void pdx_trace_text_fn(void *context, size_t tag, const char *text);

/*
 * Starts on the samples that were added since the last call, and gives the texts of those before
 * them to take, in the order of adding. So two calls leave the batch empty.
 */
enum pdx_status pdx_trace_batch_advance(struct pdx_trace_batch *batch, pdx_trace_text_fn *take,
					struct pdx_error *err);

#endif
