#include "base/cursor.h"

const char *pdx_cursor_string(struct pdx_cursor *cur)
{
	size_t length = cur->left ? strnlen((const char *)cur->next, cur->left) : 0;
	const uint8_t *text = pdx_cursor_take(cur, length + 1, 1);

	return text ? (const char *)text : "";
}
