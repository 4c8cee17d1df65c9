#include "api/handles.h"
#include "api/options.h"

static enum pdx_status list_edges(struct pdx_profile_handle *handle, struct pdx_error *err)
{
	const struct pdx_profile *profile = &handle->profile;
	struct pdx_location *locations = handle->locations =
		calloc(profile->sites.count + 1, sizeof(*locations));

	if (!locations || !pdx_vec_reserve(&handle->edges, profile->edges.count))
		return pdx_fail_memory(err);
	pdx_vec_each (event, &profile->events)
		if (event->traced && !event->has_edges)
			return pdx_fail(
				err, PDX_UNSUPPORTED,
				"an older pdx saved %s without its edges; run pdx batch --force again",
				event->capture);
	for (size_t i = 0; i < profile->sites.count; i++) {
		const struct pdx_site *site = &profile->sites.items[i];

		locations[i] = (struct pdx_location){
			.dso = site->dso,
			.symbol = site->symbol,
			.offset = site->symbol ? site->address - site->symbol_start : 0,
			.address = site->has_address ? site->address : 0,
			.has_address = site->has_address
		};
	}
	pdx_vec_each (edge, &profile->edges)
		handle->edges.items[handle->edges.count++] =
			(struct pdx_edge){ pdx_public_branch(edge->kind), &locations[edge->from],
					   &locations[edge->to], edge->count };
	return PDX_OK;
}

static enum pdx_status build(struct pdx_profile_handle *handle, struct pdx_input *input,
			     const char *keys, const struct pdx_profile_options *given,
			     struct pdx_error *err)
{
	PDX_CLEANUP(pdx_filter_fini) struct pdx_filter filter = { 0 };
	struct pdx_profile_options options = { 0 };

	PDX_TRY(pdx_options_read(&options, sizeof(options), given, "pdx_profile_options", err));
	PDX_TRY(pdx_options_check_bits(options.flags, PDX_PROFILE_CHILDREN | PDX_PROFILE_EDGES,
				       "profile flags", err));
	PDX_TRY(pdx_options_filter(&handle->arena, options.selection, &filter, err));
	PDX_TRY(pdx_options_copy_list(&handle->arena, options.events, &filter.events, err));
	PDX_TRY(pdx_keys_parse(&handle->grouping.keys, keys ? keys : "", err));

	struct pdx_query query = {
		.filter = filter,
		.grouping = handle->grouping,
		.metrics = { &options.metrics, options.metrics != NULL },
		.details = options.flags & PDX_PROFILE_EDGES ? PDX_DETAIL_EDGES | PDX_DETAIL_SYMBOL
							     : 0U,
		.threads = pdx_options_threads(options.threads),
	};

	if (options.flags & PDX_PROFILE_CHILDREN)
		pdx_query_charge_callers(&query);
	handle->grouping = query.grouping;

	enum pdx_status status = pdx_input_query(input, &query, err);

	/* Rows name their event, so the keys stay those that were given. */
	handle->profile = query.profile;
	handle->grouping.metrics = query.grouping.metrics;
	return status == PDX_OK && options.flags & PDX_PROFILE_EDGES ? list_edges(handle, err)
								     : status;
}

enum pdx_status pdx_profile_new(struct pdx_profile **profile, struct pdx_input *input,
				const char *keys, const struct pdx_profile_options *options,
				struct pdx_error *err)
{
	struct pdx_profile_handle *made = calloc(1, sizeof(*made));
	enum pdx_status status =
		made ? build(made, input, keys, options, err) : pdx_fail_memory(err);

	*profile = status == PDX_OK ? &made->profile : NULL;
	if (status != PDX_OK)
		pdx_profile_free((struct pdx_profile *)made);
	return status;
}

void pdx_profile_free(struct pdx_profile *profile)
{
	struct pdx_profile_handle *handle = (struct pdx_profile_handle *)profile;

	if (!handle)
		return;
	pdx_profile_fini(profile);
	pdx_vec_fini(&handle->edges);
	pdx_arena_fini(&handle->arena);
	free(handle->locations);
	free(handle);
}

const struct pdx_edge *pdx_profile_edge_at(const struct pdx_profile *profile, size_t index)
{
	const struct pdx_profile_handle *handle = (const struct pdx_profile_handle *)profile;

	return index < handle->edges.count ? &handle->edges.items[index] : NULL;
}
