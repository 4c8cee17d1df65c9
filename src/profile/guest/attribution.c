#include "profile/guest/attribution.h"

/* False if the frame is in no guest function. `name` is that of its host function, or NULL. */
static bool locate_frame(const struct pdx_survey *survey, const struct pdx_frame *frame,
			 const char *name, struct pdx_attribution *found)
{
	struct pdx_surveyed_file *file = pdx_map_find(&survey->files, &frame->file);
	struct pdx_guest_location *location = &found->location;

	if (!file || !file->generated)
		return false;
	*found = (struct pdx_attribution){ .file = file,
					   .frame = frame,
					   .location.kind = PDX_GUEST_PAST_END };
	if (!file->source->found_at)
		return true;
	*location = pdx_shard_locate(&file->shard, frame->line);
	if (location->kind == PDX_GUEST_NONE)
		return false;
	if (pdx_span_length(location->function) || !name)
		return true;
	location->function = pdx_shard_function_named(&file->shard, name);
	/* Without a line, only its name tells a guest function from the other code in a shard. */
	return frame->line || pdx_span_length(location->function) ||
	       !file->shard.lifter->function_end.compiled;
}

/* Unless the preset says where functions end, a helper seems part of the function above it. */
static bool is_surely_guest(const struct pdx_attribution *found)
{
	struct pdx_span name = found->location.function;
	const char *host = found->frame->function;

	return pdx_span_length(name) &&
	       (found->file->shard.lifter->function_end.compiled ||
		(host && memmem(host, strlen(host), name.start, pdx_span_length(name))));
}

static bool takes_over(const struct pdx_attribution *inner, const struct pdx_attribution *outer)
{
	if (inner->location.line && !outer->location.line)
		return true;
	return (inner->location.line || !outer->location.line) && is_surely_guest(inner);
}

static bool is_helper(const struct pdx_survey *survey, const struct pdx_frame *frame)
{
	const struct pdx_lifter *lifter = survey->lifter;
	struct pdx_attribution unused;

	if (!frame->file)
		return false;
	if (pdx_names_contain(lifter->helpers, pdx_base_name(frame->file)))
		return true;
	return lifter->any_helpers && !pdx_is_system_header(frame->file) &&
	       !(frame->function && strstr(frame->function, "operator()")) &&
	       !locate_frame(survey, frame, frame->function, &unused);
}

bool pdx_attribute_site(const struct pdx_survey *survey, const struct pdx_site *site,
			uint32_t least_depth, struct pdx_attribution *attribution)
{
	struct pdx_attribution chosen = { 0 }, found;

	if (!site->frame_count)
		return false;

	const struct pdx_frame *frames = &survey->profile->frames.items[site->first_frame];

	for (uint32_t i = site->frame_count; i-- > least_depth;) {
		const char *name = frames[i].function;

		if (!name && i == site->frame_count - 1)
			name = site->symbol;
		if (!locate_frame(survey, &frames[i], name, &found) ||
		    (chosen.frame && !takes_over(&found, &chosen)))
			continue;
		found.inlined = chosen.inlined ||
				(chosen.location.line &&
				 found.location.function.start != chosen.location.function.start);
		found.depth = i;
		chosen = found;
	}
	if (!chosen.frame)
		return false;
	for (const struct pdx_frame *frame = frames + least_depth;
	     frame < chosen.frame && !chosen.helper; frame++)
		if (is_helper(survey, frame))
			chosen.helper = frame;
	*attribution = chosen;
	return true;
}
