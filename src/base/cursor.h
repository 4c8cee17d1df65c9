/*
 * A checked reader of input bytes.
 *
 * A read past the end yields zero or NULL and leaves the cursor failed, and so does every later
 * read. Read a group of fields, then call pdx_cursor_check() once, before trusting any of them.
 */
#ifndef PDX_BASE_CURSOR_H
#define PDX_BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

struct pdx_cursor {
	const uint8_t *next;
	size_t left;
	uint64_t offset; /* of next, in the input file */
	bool swap;	 /* the input has the other byte order */
	bool failed;
	uint64_t wanted_count; /* the read that failed */
	size_t wanted_size;
};

static inline struct pdx_cursor pdx_cursor(const void *bytes, size_t size, uint64_t offset)
{
	return (struct pdx_cursor){ .next = bytes, .left = size, .offset = offset };
}

/* Borrows count elements of size (> 0) bytes. On failure the cursor stays put. */
static inline const uint8_t *pdx_cursor_take(struct pdx_cursor *cur, uint64_t count, size_t size)
{
	const uint8_t *taken = cur->next;
	size_t bytes;

	if (PDX_UNLIKELY(cur->failed))
		return NULL;
	if (PDX_UNLIKELY(__builtin_mul_overflow(count, size, &bytes) || bytes > cur->left)) {
		cur->failed = true;
		cur->wanted_count = count;
		cur->wanted_size = size;
		return NULL;
	}
	cur->next += bytes;
	cur->left -= bytes;
	cur->offset += bytes;
	return taken;
}

/* Unchecked loads in the host's byte order, from bytes that may be unaligned. */
static inline uint16_t pdx_load16(const uint8_t *bytes)
{
	uint16_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint32_t pdx_load32(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint64_t pdx_load64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint16_t pdx_get16(const uint8_t *bytes, bool swap)
{
	return swap ? __builtin_bswap16(pdx_load16(bytes)) : pdx_load16(bytes);
}

static inline uint32_t pdx_get32(const uint8_t *bytes, bool swap)
{
	return swap ? __builtin_bswap32(pdx_load32(bytes)) : pdx_load32(bytes);
}

static inline uint64_t pdx_get64(const uint8_t *bytes, bool swap)
{
	return swap ? __builtin_bswap64(pdx_load64(bytes)) : pdx_load64(bytes);
}

static inline uint8_t pdx_cursor_u8(struct pdx_cursor *cur)
{
	const uint8_t *bytes = pdx_cursor_take(cur, 1, 1);

	return bytes ? *bytes : 0;
}

static inline uint16_t pdx_cursor_u16(struct pdx_cursor *cur)
{
	const uint8_t *bytes = pdx_cursor_take(cur, 1, 2);
	uint16_t value = bytes ? pdx_load16(bytes) : 0;

	return cur->swap ? __builtin_bswap16(value) : value;
}

static inline uint32_t pdx_cursor_u32(struct pdx_cursor *cur)
{
	const uint8_t *bytes = pdx_cursor_take(cur, 1, 4);
	uint32_t value = bytes ? pdx_load32(bytes) : 0;

	return cur->swap ? __builtin_bswap32(value) : value;
}

static inline uint64_t pdx_cursor_u64(struct pdx_cursor *cur)
{
	const uint8_t *bytes = pdx_cursor_take(cur, 1, 8);
	uint64_t value = bytes ? pdx_load64(bytes) : 0;

	return cur->swap ? __builtin_bswap64(value) : value;
}

/* A LEB128 number. One of more than ten bytes counts as running past the end. */
static inline uint64_t pdx_cursor_leb(struct pdx_cursor *cur, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = pdx_cursor_u8(cur);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return is_signed && byte & 0x40 ? value | UINT64_MAX << 7 << shift : value;
	}
	pdx_cursor_take(cur, cur->left + 1, 1);
	return 0;
}

static inline uint64_t pdx_cursor_uleb(struct pdx_cursor *cur)
{
	return pdx_cursor_leb(cur, false);
}

/* Takes size bytes as a cursor of their own. If they are not there, both cursors fail. */
static inline struct pdx_cursor pdx_cursor_part(struct pdx_cursor *cur, uint64_t size)
{
	struct pdx_cursor part = *cur;

	pdx_cursor_take(cur, size, 1);
	if (PDX_UNLIKELY(cur->failed))
		return *cur;
	part.left = (size_t)size;
	return part;
}

/* Borrows a string and passes its NUL. Fails, yielding "", if there is no NUL. */
const char *pdx_cursor_string(struct pdx_cursor *cur);

/* PDX_TRUNCATED if a read failed: "WHAT needs 3 x 8 bytes, 16 remain", with the offset. */
static inline enum pdx_status pdx_cursor_check(const struct pdx_cursor *cur, const char *what,
					       struct pdx_error *err)
{
	if (PDX_LIKELY(!cur->failed))
		return PDX_OK;
	return pdx_fail_at(err, PDX_TRUNCATED, cur->offset, "%s needs %llu x %zu bytes, %zu remain",
			   what, (unsigned long long)cur->wanted_count, cur->wanted_size,
			   cur->left);
}

#endif
