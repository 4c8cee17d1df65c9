/*
 * Names from a capture can hold any bytes. These write them so that they stay text.
 * Bytes that are not UTF-8 are written as \xNN.
 */
#ifndef PDX_OUTPUT_ESCAPE_H
#define PDX_OUTPUT_ESCAPE_H

#include "base/out.h"

/* For a terminal: control characters become \xNN too. Returns the columns used. */
size_t pdx_write_plain(struct pdx_out *out, const char *text);

/* The same in at most `most` columns, ending in an ellipsis if it was cut. */
size_t pdx_write_clipped(struct pdx_out *out, const char *text, size_t most);

/* The columns that pdx_write_plain() would use. */
size_t pdx_plain_width(const char *text);

/* As pdx_write_plain(), padded with spaces like %*s: a negative width pads on the right. */
void pdx_write_padded(struct pdx_out *out, const char *text, int width);

/* An RFC 4180 field, quoted if need be, with ' before what a spreadsheet would evaluate. */
void pdx_write_csv_field(struct pdx_out *out, const char *text);

/* A JSON string with its quotes, which is also safe inside an HTML script element. */
void pdx_write_json_string(struct pdx_out *out, const char *text);

/* Text or an attribute value in XML, SVG or HTML. */
void pdx_write_xml(struct pdx_out *out, const char *text);

/* A quoted string in Graphviz's DOT. */
void pdx_write_dot_string(struct pdx_out *out, const char *text);

/* One word for a POSIX shell, quoted if need be. Its bytes stay as they are. */
void pdx_write_shell_word(struct pdx_out *out, const char *text);

/* One frame of a folded stack: as for a terminal, and with ":" for ";". */
void pdx_write_folded_frame(struct pdx_out *out, const char *text);

#endif
