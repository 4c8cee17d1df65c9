/* Rows of words as bytes: their number, and then column after column of LEB128 numbers. */
#ifndef PDX_PROFILE_STORE_BLOCK_H
#define PDX_PROFILE_STORE_BLOCK_H

#include "base/out.h"
#include "profile/store/tables.h"

/* Bytes that may come in pieces. A read past their end yields zero, and sets `failed`. */
struct pdx_byte_source {
	const uint8_t *next, *end;
	uint64_t later;					/* bytes that are to follow `end` */
	bool (*refill)(struct pdx_byte_source *source); /* false if there are no more */
	bool failed;
};

static inline uint64_t pdx_bytes_left(const struct pdx_byte_source *source)
{
	return (uint64_t)(source->end - source->next) + source->later;
}

static inline uint8_t pdx_take_byte(struct pdx_byte_source *source)
{
	if (PDX_UNLIKELY(source->next == source->end))
		source->failed = source->failed || !source->later || !source->refill(source);
	return source->next == source->end ? 0 : *source->next++;
}

void pdx_put_varint(struct pdx_out *out, uint64_t value);
uint64_t pdx_take_varint(struct pdx_byte_source *source);

void pdx_put_block(struct pdx_out *out, const struct pdx_saved_layout *layout, const uint64_t *rows,
		   size_t count);

/*
 * Appends the rows of a block that this version of the format wrote. False if memory ran out.
 * Whether the bytes did, the source tells.
 */
bool pdx_take_block(struct pdx_byte_source *source, const struct pdx_saved_layout *layout,
		    unsigned version, pdx_words *words);

#endif
