#include "output/protobuf.h"

#include "output/escape.h"

void pdx_proto_close_long(struct pdx_out *out, size_t start)
{
	if (!pdx_out_reserve(out, PDX_LONGEST_VARINT) || out->failure)
		return;

	char length[PDX_LONGEST_VARINT];
	size_t size = out->used - start;
	size_t width = (size_t)(pdx_put_varint(length, size) - length);

	memmove(out->bytes + start - 1 + width, out->bytes + start, size);
	memcpy(out->bytes + start - 1, length, width);
	out->used += width - 1;
}

void pdx_proto_text(struct pdx_out *out, uint64_t field, const char *text)
{
	size_t start = pdx_proto_open(out, field);

	pdx_write_plain(out, text);
	pdx_proto_close(out, start);
}
