/*
 * Names from a capture can hold any bytes. These write them so that they stay text.
 * Bytes that are not UTF-8 are written as \xNN.
 */
#ifndef PDX_TABLE_ESCAPE_H
#define PDX_TABLE_ESCAPE_H

#include "base/out.h"

/* For a terminal: control characters become \xNN too. Returns the columns used. */
size_t pdx_write_plain(struct pdx_out *out, const char *text);

/* The columns that pdx_write_plain() would use. */
size_t pdx_plain_width(const char *text);

/* As pdx_write_plain(), padded with spaces like %*s: a negative width pads on the right. */
void pdx_write_padded(struct pdx_out *out, const char *text, int width);

/* An RFC 4180 field, quoted if need be, that starts no formula in a spreadsheet. */
void pdx_write_csv_field(struct pdx_out *out, const char *text);

/* A JSON string with its quotes, which is also safe inside an HTML script element. */
void pdx_write_json_string(struct pdx_out *out, const char *text);

/* Text or an attribute value in XML, SVG or HTML. */
void pdx_write_xml(struct pdx_out *out, const char *text);

/* A quoted string in Graphviz's DOT. */
void pdx_write_dot_string(struct pdx_out *out, const char *text);

#endif
