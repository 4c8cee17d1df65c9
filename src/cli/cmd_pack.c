#include <unistd.h>

#include "base/number.h"
#include "bundle/write.h"
#include "cli/commands.h"
#include "cli/query.h"
#include "jobs/pack.h"

static enum pdx_status list_files(const struct pdx_manifest *manifest, struct pdx_out *out,
				  struct pdx_error *err)
{
	static const struct pdx_column columns[] = { { .name = "bytes" },
						     { .name = "role" },
						     { .name = "for" } };
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	uint64_t bytes = 0;

	PDX_TRY(pdx_table_add_columns(&table, columns, PDX_COUNT(columns), err));
	pdx_vec_each (file, &manifest->files) {
		struct pdx_cell cells[] = { PDX_COUNT_CELL(file->size), PDX_TEXT_CELL(file->role),
					    PDX_TEXT_CELL(file->subject) };

		bytes += file->size;
		PDX_TRY(pdx_table_add_row(&table, cells, err));
	}
	pdx_table_write_text(&table, &(struct pdx_table_style){ 0 }, out);
	pdx_out_printf(out, "\n%s file%s of %s bytes packed, %s not found\n",
		       PDX_GROUPED(manifest->files.count), pdx_plural(manifest->files.count),
		       PDX_GROUPED(bytes), PDX_GROUPED(manifest->missing.count));
	return PDX_OK;
}

static bool is_standard_output(int fd)
{
	struct stat file, output;

	return !fstat(fd, &file) && !fstat(STDOUT_FILENO, &output) &&
	       file.st_dev == output.st_dev && file.st_ino == output.st_ino;
}

/* The bundle is the result, so it is kept even if nobody reads this. */
static enum pdx_status report(struct cli *cli, const struct pdx_manifest *manifest,
			      struct pdx_error *err)
{
	int fd = is_standard_output(cli->out->fd) ? STDERR_FILENO : STDOUT_FILENO;
	PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_fd(fd, "the list of files");

	PDX_TRY(pdx_out_flush(cli->out, err));
	if (cli->quiet || (cli->strict && cli->diags.partial))
		return PDX_OK;
	PDX_TRY(list_files(manifest, &out, err));
	return pdx_out_flush(&out, err) == PDX_NO_MEMORY ? PDX_NO_MEMORY : PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_manifest_fini) struct pdx_manifest manifest = { 0 };
	const char *output = cli_value(cli, "output");

	if (!output || isatty(cli->out->fd))
		return pdx_fail(err, PDX_USAGE, "name the bundle, as in: -o run.tar.zst");
	PDX_TRY(cli_open_capture(cli, err));
	if (cli_given(cli, "sources") || cli_given(cli, "source-dir") ||
	    cli_given(cli, "source-map"))
		PDX_TRY(cli_open_sources(cli, NULL, err));
	PDX_TRY(pdx_pack_choose(&manifest, cli->opened.recording, cli->sources, cli->threads,
				cli->progress, err));
	pdx_vec_each (file, &manifest.files)
		PDX_TRY(cli_protect_input(cli, file->path, err));
	PDX_TRY(pdx_bundle_write(&manifest, pdx_compression_for(output), &cli->progress, cli->out,
				 err));
	return report(cli, &manifest, err);
}

static const struct cli_option options[] = {
	{ "sources", 0, NULL, "also pack the sources of the functions that were hit", 0 },
	{ 0 },
};

const struct cli_command cli_pack = {
	.name = "pack",
	.summary = "bundle a capture with all it needs on another host",
	.operands = "[FILE] -o BUNDLE",
	.description =
		"Writes one tar file with the capture, the binaries that it hit, their debug\n"
		"information, kernel symbols, the vdso and JIT files. Every command reads a\n"
		"bundle in place of the capture. BUNDLE is compressed with zstd unless its name\n"
		"ends in .tar, .gz, .tgz, .xz or .bz2.\n",
	.examples = "pdx pack perf.data -o run.tar.zst\n"
		    "pdx pack --sources -o - | ssh desk 'cat >run.tar.zst'\n",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_OUTPUT | CLI_JOBS | CLI_SOURCES,
	.options = options,
	.run = run,
};
