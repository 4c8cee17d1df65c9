/*
 * A tracepoint's print format, cut into pieces that can be printed apart. It is a printf call, so
 * each piece is one conversion with its arguments, and the text up to the next.
 */
#ifndef PDX_CAPTURE_TRACEPOINT_PRINT_FORMAT_H
#define PDX_CAPTURE_TRACEPOINT_PRINT_FORMAT_H

#include "base/text.h"

enum { PDX_MOST_PRINT_PIECES = 64 };

struct pdx_print_piece {
	struct pdx_span format;	   /* as it is written, without quotes */
	struct pdx_span arguments; /* with the commas between them; empty for the leading text */
};

/* `call` is what follows "print fmt:". Returns the number of pieces, or 0 if it cannot be cut. */
size_t pdx_print_format_cut(struct pdx_span call,
			    struct pdx_print_piece pieces[PDX_MOST_PRINT_PIECES]);

/* A conversion such as %08lx, whose argument is a field or an element of one. */
struct pdx_plain_number {
	struct pdx_span field, rest; /* the text after the conversion */
	unsigned index;
	bool indexed;
	bool cast; /* to a long, a long long or a pointer */
	bool zeros;
	unsigned width;
	unsigned size; /* that the conversion takes, where a long has 8 bytes */
	char letter;   /* d, u, x or p */
};

/* False if the piece is anything more. */
bool pdx_piece_is_plain_number(const struct pdx_print_piece *piece,
			       struct pdx_plain_number *number);

enum { PDX_MOST_PIECE_FIELDS = 8 };

/* The fields that decide a piece's text, each once. False if something else may. */
bool pdx_piece_fields(const struct pdx_print_piece *piece,
		      struct pdx_span fields[PDX_MOST_PIECE_FIELDS], size_t *count);

#endif
