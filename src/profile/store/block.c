#include "profile/store/block.h"

enum { MOST_VARINT_SIZE = 10 };

void pdx_put_varint(struct pdx_out *out, uint64_t value)
{
	char *to = pdx_out_reserve(out, MOST_VARINT_SIZE);

	if (!to)
		return;
	for (; value >= 0x80; value >>= 7)
		*to++ = (char)(value | 0x80);
	*to++ = (char)value;
	pdx_out_commit(out, to);
}

uint64_t pdx_take_varint(struct pdx_byte_source *source)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = pdx_take_byte(source);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	source->failed = true;
	return 0;
}

/* Differences of 0, -1, 1, -2 become 0, 1, 2, 3. */
static uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

/* Column by column, and sorted keys as differences: long runs of small numbers compress well. */
void pdx_put_block(struct pdx_out *out, const struct pdx_saved_layout *layout, const uint64_t *rows,
		   size_t count)
{
	pdx_put_varint(out, count);
	for (size_t column = 0; column < layout->width; column++) {
		uint64_t previous = 0;

		for (size_t row = 0; row < count; row++) {
			uint64_t word = rows[row * layout->width + column];

			pdx_put_varint(out, column < layout->keys ? zigzag(word - previous) : word);
			previous = word;
		}
	}
}

static void take_column(struct pdx_byte_source *source, const struct pdx_saved_layout *layout,
			size_t column, unsigned version, uint64_t *rows, size_t count)
{
	bool stored = layout->columns[column].since <= version, is_key = column < layout->keys;
	uint64_t word = stored ? 0 : layout->columns[column].before;

	for (size_t row = 0; row < count; row++) {
		if (stored)
			word = is_key ? word + unzigzag(pdx_take_varint(source))
				      : pdx_take_varint(source);
		rows[row * layout->width + column] = word;
	}
}

bool pdx_take_block(struct pdx_byte_source *source, const struct pdx_saved_layout *layout,
		    unsigned version, pdx_words *words)
{
	size_t stored_width = 0;

	for (size_t column = 0; column < layout->width; column++)
		stored_width += layout->columns[column].since <= version;
	if (!stored_width)
		return true;

	uint64_t count = pdx_take_varint(source);

	/* Each word takes at least a byte. */
	source->failed |= count > pdx_bytes_left(source) / stored_width || count >= UINT32_MAX;
	if (source->failed)
		return true;
	if (!pdx_vec_reserve(words, words->count + count * layout->width))
		return false;
	for (size_t column = 0; column < layout->width; column++)
		take_column(source, layout, column, version, words->items + words->count, count);
	words->count += count * layout->width;
	return true;
}
