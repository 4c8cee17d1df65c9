#include "cli/archives.h"

#include <limits.h>
#include <stdio.h>

#include "capture/sniff.h"

/* Leaves a place that is no regular file as it is. */
static enum pdx_status unpack(struct cli_archives *archives, const struct cli *cli,
			      const char **place, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file file = { 0 };
	struct pdx_bundle *bundle;
	struct stat status;

	if (!*place || stat(*place, &status) || !S_ISREG(status.st_mode))
		return PDX_OK;
	PDX_TRY(cli_protect_input(cli, *place, err));
	PDX_TRY(pdx_file_map(&file, *place, err));
	PDX_TRY(pdx_bundle_open(&bundle, &file, *place, err));
	if (!bundle)
		return pdx_fail(err, PDX_USAGE, "%s is neither a directory nor a tarball", *place);
	if (!pdx_vec_push(&archives->unpacked, bundle)) {
		pdx_bundle_close(bundle);
		return pdx_fail_memory(err);
	}
	*place = pdx_bundle_root(bundle);
	return PDX_OK;
}

static enum pdx_status protect_capture_beside(const struct cli *cli, const char *path,
					      struct pdx_error *err)
{
	size_t stem = path ? pdx_tarball_stem_length(path) : 0;
	char capture[PATH_MAX];
	enum pdx_file_kind kind;

	if (!stem)
		return PDX_OK;
	snprintf(capture, sizeof(capture), "%.*s", (int)stem, path);
	PDX_TRY(pdx_identify_path(capture, &kind, err));
	return kind == PDX_KIND_CAPTURE ? cli_protect_input(cli, capture, err) : PDX_OK;
}

enum pdx_status cli_archives_unpack(struct cli_archives *archives, struct cli *cli,
				    struct pdx_error *err)
{
	struct pdx_search *search = &cli->search;

	PDX_TRY(protect_capture_beside(cli, cli->input, err));
	for (size_t i = 0; i < cli->operands.count; i++)
		PDX_TRY(protect_capture_beside(cli, cli->operands.items[i], err));
	PDX_TRY(unpack(archives, cli, &search->buildid_dir, err));
	for (size_t i = 0; i < search->symfs.count; i++) {
		const char *root = search->symfs.items[i];

		PDX_TRY(unpack(archives, cli, &root, err));
		if (!pdx_vec_push(&archives->symfs, root))
			return pdx_fail_memory(err);
		/* What perf archive makes is laid out as a build-id cache. */
		if (root != search->symfs.items[i] && !search->buildid_dir)
			search->buildid_dir = root;
	}
	search->symfs.items = archives->symfs.items;
	return PDX_OK;
}

void cli_archives_fini(struct cli_archives *archives)
{
	pdx_vec_each (bundle, &archives->unpacked)
		pdx_bundle_close(*bundle);
	pdx_vec_fini(&archives->unpacked);
	pdx_vec_fini(&archives->symfs);
}
