#include "capture/build_id.h"

#include <string.h>

bool pdx_build_id_equal(const struct pdx_build_id *a, const struct pdx_build_id *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

const char *pdx_build_id_text(const struct pdx_build_id *id, char text[PDX_BUILD_ID_TEXT_SIZE])
{
	char *to = text;

	for (uint32_t i = 0; i < id->size; i++) {
		*to++ = "0123456789abcdef"[id->bytes[i] >> 4];
		*to++ = "0123456789abcdef"[id->bytes[i] & 15];
	}
	*to = '\0';
	return text;
}
