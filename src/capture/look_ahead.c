#include "capture/look_ahead.h"

#include "capture/internal.h"

bool pdx_capture_lists_twice(const struct pdx_capture *capture, const char *path)
{
	const struct pdx_cursor *list = &capture->features[PDX_FEATURE_BUILD_ID];
	const size_t size = strlen(path) + 1;
	const uint8_t *first = list->left ? memmem(list->next, list->left, path, size) : NULL;

	return first &&
	       memmem(first + size, list->left - (size_t)(first + size - list->next), path, size);
}

enum pdx_status pdx_capture_reopen(struct pdx_capture **again, const struct pdx_capture *capture,
				   struct pdx_diagnostics *diags, struct pdx_error *err)
{
	const struct pdx_data_file *file = &capture->files.items[0];

	if (capture->info.directory)
		return pdx_capture_open(again, capture->info.directory, diags, err);
	return pdx_capture_open_bytes(again, file->bytes, file->size, capture->info.path, diags,
				      err);
}
