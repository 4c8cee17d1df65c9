/* Writing the wire format of Protocol Buffers. `out` must write to memory. */
#ifndef PDX_OUTPUT_PROTOBUF_H
#define PDX_OUTPUT_PROTOBUF_H

#include "base/out.h"

enum { PDX_LONGEST_VARINT = 10, PDX_WIRE_BYTES = 2 };

static inline char *pdx_put_varint(char *to, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		*to++ = (char)(value | 0x80);
	*to++ = (char)value;
	return to;
}

/* A number without a field: an item of a packed list. */
static inline void pdx_proto_item(struct pdx_out *out, uint64_t value)
{
	char *room = pdx_out_reserve(out, PDX_LONGEST_VARINT);

	if (room)
		pdx_out_commit(out, pdx_put_varint(room, value));
}

/* For every integer type but sint and fixed, and for bool and enum. */
static inline void pdx_proto_number(struct pdx_out *out, uint64_t field, uint64_t value)
{
	char *room = pdx_out_reserve(out, PDX_LONGEST_VARINT + PDX_LONGEST_VARINT);

	if (room)
		pdx_out_commit(out, pdx_put_varint(pdx_put_varint(room, field << 3), value));
}

/* Starts a message, a string or a packed list. Give the result to pdx_proto_close(). */
static inline size_t pdx_proto_open(struct pdx_out *out, uint64_t field)
{
	pdx_proto_item(out, field << 3 | PDX_WIRE_BYTES);
	pdx_out_char(out, 0); /* room for a short length */
	return out->used;
}

void pdx_proto_close_long(struct pdx_out *out, size_t start);

static inline void pdx_proto_close(struct pdx_out *out, size_t start)
{
	if (PDX_LIKELY(!out->failure && out->used - start <= 0x7f))
		out->bytes[start - 1] = (char)(out->used - start);
	else
		pdx_proto_close_long(out, start);
}

/* A string must be UTF-8 and may reach a terminal, so it is escaped as by pdx_write_plain(). */
void pdx_proto_text(struct pdx_out *out, uint64_t field, const char *text);

#endif
