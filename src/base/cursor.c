#include "base/cursor.h"

struct pdx_cursor pdx_cursor_part(struct pdx_cursor *cur, uint64_t size)
{
	struct pdx_cursor part = *cur;

	pdx_cursor_take(cur, size, 1);
	if (cur->failed)
		return *cur;
	part.left = (size_t)size;
	return part;
}

const char *pdx_cursor_string(struct pdx_cursor *cur)
{
	size_t length = cur->left ? strnlen((const char *)cur->next, cur->left) : 0;
	const uint8_t *text = pdx_cursor_take(cur, length + 1, 1);

	return text ? (const char *)text : "";
}
