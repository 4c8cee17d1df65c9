#include "capture/compressed.h"

#include <unistd.h>

#include "base/out.h"
#include "capture/pages.h"

enum { STEP_SIZE = 256 << 10 };

static enum pdx_status write_contents(const struct pdx_data_file *data,
				      struct pdx_decompressor *decompressor, int fd,
				      struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini)
	struct pdx_out out = pdx_out_to_fd(fd, "a scratch file in TMPDIR");
	enum pdx_status status = PDX_OK;
	size_t size = STEP_SIZE, used = 0;

	pdx_decompressor_feed(decompressor, data->bytes, data->size);
	for (uint64_t total = 0, released = 0; status == PDX_OK && size == STEP_SIZE;) {
		char *room = pdx_out_reserve(&out, STEP_SIZE);

		if (!room)
			return pdx_out_flush(&out, err);
		status = pdx_decompressor_read(decompressor, room, STEP_SIZE, &size, err);
		pdx_out_commit(&out, room + size);
		used = data->size - pdx_decompressor_unused(decompressor);
		total += size;
		pdx_release_pages_behind(data, &released, used);
		if (pdx_expands_too_far(used, total))
			return pdx_fail_at(
				err, PDX_TOO_LARGE, used,
				"the data grows more than %d times; if that is right, decompress the file first",
				PDX_EXPANSION_MAX);
	}
	if (status == PDX_NO_MEMORY)
		return status;
	if (status != PDX_OK || used < data->size)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, COMPRESSED_FILE_DAMAGED, .input = data->name,
			     .offset = used);
	else if (pdx_decompressor_check_end(decompressor, err) != PDX_OK)
		pdx_diagnose(diags, PDX_SEVERITY_LOSS, COMPRESSED_FILE_TRUNCATED,
			     .input = data->name, .offset = used);
	return pdx_out_flush(&out, err);
}

enum pdx_status pdx_data_file_decompress(struct pdx_data_file *data, enum pdx_codec codec,
					 struct pdx_diagnostics *diags, struct pdx_error *err)
{
	struct pdx_decompressor *decompressor;
	int fd;

	PDX_TRY(pdx_scratch_file(&fd, err));

	enum pdx_status status = pdx_decompressor_new(&decompressor, codec, err);

	if (status == PDX_OK)
		status = write_contents(data, decompressor, fd, diags, err);
	pdx_decompressor_free(decompressor);
	if (status == PDX_OK) {
		pdx_file_unmap(&data->mapping);
		status = pdx_file_map_fd(&data->mapping, fd, data->name, err);
		data->bytes = data->mapping.bytes;
		data->size = data->mapping.size;
		data->mapped = true;
	}
	close(fd);
	return status;
}
