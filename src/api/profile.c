#include "api/profile.h"

#include "api/input.h"
#include "api/options.h"
#include "profile/query/gaps.h"

enum { MOST_THREADS = 1024 };

static enum pdx_status select_saved(struct pdx_profile *profile, struct pdx_input *input,
				    const struct pdx_profile_request *request,
				    struct pdx_error *err)
{
	if (request->filter->time)
		return pdx_input_need_recording(input, "times", err);
	if (request->details & PDX_DETAIL_STACKS)
		return pdx_input_need_recording(input, "call stacks", err);
	PDX_TRY(pdx_input_load_saved(input, profile, err));
	return pdx_error_in_file(pdx_profile_select(profile, request, &input->diags, err),
				 input->path, err);
}

static enum pdx_status build(struct pdx_keyed_profile *keyed, struct pdx_input *input,
			     const char *keys, const struct pdx_profile_options *given,
			     struct pdx_error *err)
{
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	PDX_CLEANUP(pdx_filter_fini) struct pdx_filter filter = { 0 };
	struct pdx_profile_options options = { 0 };

	PDX_TRY(pdx_options_read(&options, sizeof(options), given, "pdx_profile_options", err));
	PDX_TRY(pdx_options_check_bits(options.flags, PDX_PROFILE_CHILDREN, "profile flags", err));
	PDX_TRY(pdx_options_filter(&arena, options.selection, &filter, err));
	PDX_TRY(pdx_options_copy_list(&arena, options.events, &filter.events, err));
	PDX_TRY(pdx_keys_parse(&keyed->keys, keys ? keys : "", err));
	keyed->children = options.flags & PDX_PROFILE_CHILDREN;

	struct pdx_profile_request request = {
		.filter = &filter,
		.details =
			pdx_keys_details(&keyed->keys) | (keyed->children ? PDX_DETAIL_STACKS : 0),
		.collapse = true,
		.all_events = filter.events.count || pdx_keys_find(&keyed->keys, "event") >= 0,
		.engine = PDX_PT_ENGINE_GRAPH,
		.threads = options.threads ? (unsigned)PDX_MIN(options.threads, MOST_THREADS)
					   : pdx_cpu_count(),
	};

	if (input->recording)
		PDX_TRY(pdx_profile_build(&keyed->profile, input->recording, &request, err));
	else
		PDX_TRY(select_saved(&keyed->profile, input, &request, err));
	return pdx_profile_note_gaps(&keyed->profile, request.details, SIZE_MAX, &input->diags,
				     err);
}

enum pdx_status pdx_profile_new(struct pdx_profile **profile, struct pdx_input *input,
				const char *keys, const struct pdx_profile_options *options,
				struct pdx_error *err)
{
	struct pdx_keyed_profile *made = calloc(1, sizeof(*made));

	*profile = NULL;
	if (!made)
		return pdx_fail_memory(err);

	enum pdx_status status = build(made, input, keys, options, err);

	if (status == PDX_OK)
		*profile = &made->profile;
	else
		pdx_profile_free(&made->profile);
	return status;
}

void pdx_profile_free(struct pdx_profile *profile)
{
	if (profile)
		pdx_profile_fini(profile);
	free(profile);
}
