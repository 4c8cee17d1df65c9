#include <unistd.h>

#include "cli/commands.h"
#include "cli/paths.h"
#include "profile/store/saved.h"

static enum pdx_status add_directory(struct cli_paths *inputs, const char *path,
				     struct pdx_error *err)
{
	size_t before = inputs->paths.count;

	PDX_TRY(cli_paths_add_saved(inputs, path, err));
	if (inputs->paths.count > before)
		return PDX_OK;
	pdx_error_set(err, PDX_NOT_FOUND, PDX_NO_OFFSET,
		      "holds no *.pdx file; pdx batch makes them");
	return pdx_error_in_file(PDX_NOT_FOUND, path, err);
}

static enum pdx_status parse_dropped(struct pdx_names lists, unsigned *dropped,
				     struct pdx_error *err)
{
	struct pdx_keys keys = { 0 };

	for (size_t i = 0; i < lists.count; i++)
		PDX_TRY(pdx_keys_parse(&keys, lists.items[i], err));
	for (size_t i = 0; i < keys.count; i++)
		if (!(keys.items[i]->details & PDX_DROPPABLE_DETAILS))
			return pdx_fail(err, PDX_USAGE,
					"--drop takes capture, comm, pid, tid and cpu, not '%s'",
					keys.items[i]->name);
	*dropped = pdx_keys_details(&keys);
	return PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(cli_paths_fini) struct cli_paths inputs = { 0 };
	unsigned dropped;

	PDX_TRY(parse_dropped(cli_values(cli, "drop"), &dropped, err));
	if (!cli_given(cli, "output") || isatty(cli->out->fd))
		return pdx_fail(err, PDX_USAGE, "name the result, as in: -o all.pdx");
	for (size_t i = 0; i < cli->operands.count; i++) {
		const char *path = cli->operands.items[i];
		struct stat status;

		if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
			PDX_TRY(add_directory(&inputs, path, err));
		else
			PDX_TRY(cli_paths_add(&inputs, path, err));
	}
	pdx_vec_each (path, &inputs.paths)
		PDX_TRY(cli_protect_input(cli, *path, err));
	return pdx_saved_merge((struct pdx_names){ inputs.paths.items, inputs.paths.count },
			       dropped, &cli->progress, cli->out, &cli->diags, err);
}

static const struct cli_option options[] = {
	{ "drop", 0, "KEY,...", "add up over these keys: capture, comm, pid, tid or cpu", 0 },
	{ 0 },
};

const struct cli_command cli_merge = {
	.name = "merge",
	.summary = "add up saved profiles",
	.operands = "PROFILE_OR_DIR... -o ALL.pdx",
	.description =
		"Adds up the saved profiles of pdx batch or of earlier merges. A directory stands\n"
		"for the *.pdx files in it. Captures and builds stay apart under the keys\n"
		"capture and buildid. Any order and grouping gives the same bytes.\n",
	.examples = "pdx merge profiles/ -o all.pdx\n"
		    "pdx mix all.pdx --by capture,isa\n"
		    "pdx merge profiles/ --drop capture,tid,cpu -o small.pdx\n",
	.groups = CLI_OUTPUT,
	.options = options,
	.least_operands = 1,
	.most_operands = CLI_ANY_NUMBER,
	.run = run,
};
