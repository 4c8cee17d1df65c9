/*
 * Printing tracepoints with libtraceevent, which takes microseconds for each. So a format is
 * printed piece by piece: a plain number directly, and anything else by the library, once for each
 * value of the fields that it names.
 *
 * This is for a process that may crash, and that ends without freeing anything. A failed allocation
 * leaves ENOMEM in errno, and the text is then not to be used.
 */
#ifndef PDX_CAPTURE_TRACEPOINT_PRINTER_H
#define PDX_CAPTURE_TRACEPOINT_PRINTER_H

#include "base/out.h"
#include "capture/tracepoint/trace_text.h"

struct pdx_trace_printer;

/* The arguments are borrowed. name_symbol may be NULL. */
struct pdx_trace_printer *pdx_trace_printer_new(const struct pdx_tracing *tracing,
						pdx_kernel_symbol_fn *name_symbol, void *context);

/* Writes nothing if the library does not understand the format. raw must hold every field. */
void pdx_trace_print(struct pdx_trace_printer *printer, const struct pdx_tracepoint *tracepoint,
		     const uint8_t *raw, size_t size, struct pdx_out *out);

#endif
