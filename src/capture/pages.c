#include "capture/pages.h"

/* Each call locks the address space, which the other threads need in order to allocate. */
enum { STEP = PDX_FOLIO_SIZE };

static void advise_from(const struct pdx_data_file *data, size_t start, int advice)
{
	for (start -= start % STEP; data->mapped && start < data->size; start += STEP)
		madvise((void *)(data->bytes + start), PDX_MIN(data->size - start, STEP), advice);
}

void pdx_capture_map_later_pages(const struct pdx_capture *capture)
{
	const struct pdx_data_file *data = capture->files.items;

	if (capture->files.count == 1 && data->size <= PDX_MOST_RESIDENT)
		advise_from(data, data->size / 2, MADV_POPULATE_READ);
}

void pdx_capture_release_pages(const struct pdx_capture *capture)
{
	pdx_vec_each (data, &capture->files)
		advise_from(data, 0, MADV_DONTNEED);
}
