#include "capture/build_id.h"

#include <string.h>

#include "base/number.h"

bool pdx_build_id_equal(const struct pdx_build_id *a, const struct pdx_build_id *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

const char *pdx_build_id_text(const struct pdx_build_id *id, char text[PDX_BUILD_ID_TEXT_SIZE])
{
	*pdx_put_hex_bytes(text, id->bytes, id->size) = '\0';
	return text;
}
