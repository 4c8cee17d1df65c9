#include "cli/sources.h"

#include "bundle/bundle.h"

struct pdx_source_search cli_source_search(const struct cli *cli,
					   const struct pdx_recording *recording)
{
	return (struct pdx_source_search){
		.maps = cli_values(cli, "source-map"),
		.directories = cli_values(cli, "source-dir"),
		.bundle_root = recording ? pdx_bundle_root(recording->bundle) : NULL,
		.symfs = cli->search.symfs,
		.input = cli->input,
	};
}

enum pdx_status cli_sources_open(const struct cli *cli, const struct pdx_recording *recording,
				 struct pdx_sources **sources, struct pdx_error *err)
{
	struct pdx_source_search search = cli_source_search(cli, recording);

	return pdx_sources_new(sources, &search, err);
}

enum pdx_status cli_sources_protect(const struct cli *cli, const struct pdx_sources *sources,
				    struct pdx_error *err)
{
	for (size_t i = 0; i < pdx_sources_count(sources); i++)
		if (pdx_sources_at(sources, i)->found_at)
			PDX_TRY(cli_protect_input(cli, pdx_sources_at(sources, i)->found_at, err));
	return PDX_OK;
}
