#include "profile/query/select.h"

#include "base/out.h"
#include "output/table.h"

enum { MOST_EVENTS_NAMED = 8 };

static bool same_event(const struct pdx_profile_event *a, const struct pdx_profile_event *b)
{
	return a->name == b->name && a->traced == b->traced;
}

static bool is_wanted(const struct pdx_profile_event *event, const struct pdx_filter *filter)
{
	return !filter || !filter->events.count || pdx_filter_event(filter, event->name);
}

/* "a, b, c": the distinct events that pass the filter, but for one. NULL if there are none. */
static const char *list_events(const struct pdx_profile *profile, const struct pdx_filter *filter,
			       const struct pdx_profile_event *except, struct pdx_out *text)
{
	const struct pdx_profile_event *named[MOST_EVENTS_NAMED];
	size_t count = 0;

	pdx_vec_each (event, &profile->events) {
		bool skipped = !is_wanted(event, filter) || (except && same_event(event, except));

		for (size_t i = 0; i < count; i++)
			skipped |= same_event(event, named[i]);
		if (skipped)
			continue;
		pdx_out_string(text, count ? ", " : "");
		pdx_out_string(text, count < MOST_EVENTS_NAMED ? event->name : "...");
		if (count == MOST_EVENTS_NAMED)
			break;
		named[count++] = event;
	}
	return count ? pdx_out_text(text) : NULL;
}

static enum pdx_status check_named_events(const struct pdx_profile *profile,
					  const struct pdx_filter *filter, struct pdx_error *err)
{
	for (size_t i = 0; filter && i < filter->events.count; i++) {
		struct pdx_filter one = { .events = { &filter->events.items[i], 1 } };
		bool found = false;

		pdx_vec_each (event, &profile->events)
			found |= is_wanted(event, &one);
		if (found)
			continue;

		PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();
		const char *present = list_events(profile, NULL, NULL, &text);

		return pdx_fail(err, PDX_NOT_FOUND, "has no samples of the event '%s'; it has %s",
				filter->events.items[i], present ? present : "none of any event");
	}
	return PDX_OK;
}

static const struct pdx_profile_event *default_event(const struct pdx_profile *profile,
						     const struct pdx_filter *filter)
{
	const struct pdx_profile_event *best = NULL;

	pdx_vec_each (event, &profile->events)
		if (is_wanted(event, filter) && (!best || (event->traced && !best->traced)))
			best = event;
	return best;
}

static void note_choice(const struct pdx_profile *profile, const struct pdx_filter *filter,
			const struct pdx_profile_event *chosen, struct pdx_diagnostics *diags)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out text = pdx_out_to_memory();
	const char *others = list_events(profile, filter, chosen, &text);

	if (others)
		pdx_note(diags, PDX_SEVERITY_INFO,
			 "showing the event %s, and not %s; choose with --event", chosen->name,
			 others);
}

enum pdx_status pdx_profile_choose_events(struct pdx_profile *profile,
					  const struct pdx_profile_request *request,
					  uint32_t *numbers, struct pdx_diagnostics *diags,
					  struct pdx_error *err)
{
	const struct pdx_profile_event *best = default_event(profile, request->filter);
	struct pdx_profile_event only = best ? *best : (struct pdx_profile_event){ 0 };
	uint32_t kept = 0;

	PDX_TRY(check_named_events(profile, request->filter, err));
	if (best && !request->all_events)
		note_choice(profile, request->filter, best, diags);
	for (size_t i = 0; i < profile->events.count; i++) {
		struct pdx_profile_event event = profile->events.items[i];
		bool chosen = request->all_events ? is_wanted(&event, request->filter)
						  : same_event(&event, &only);

		numbers[i] = chosen ? kept : PDX_NOT_CHOSEN;
		if (chosen)
			profile->events.items[kept++] = event;
	}
	profile->events.count = kept;
	return PDX_OK;
}

static bool selects_context(const struct pdx_filter *filter, const struct pdx_context *context)
{
	return !filter || (pdx_filter_thread(filter, context->pid, context->tid, context->comm) &&
			   pdx_filter_cpu(filter, context->cpu));
}

static bool selects_site(const struct pdx_filter *filter, const struct pdx_site *site)
{
	return !filter || (pdx_filter_dso(filter, site->dso ? site->dso : PDX_UNKNOWN) &&
			   pdx_filter_symbol(filter, site->symbol ? site->symbol : PDX_UNKNOWN));
}

static void drop_entries(struct pdx_profile *profile, const struct pdx_filter *filter,
			 const uint32_t *event_numbers, uint32_t *context_numbers)
{
	size_t kept = 0;

	for (size_t i = 0; i < profile->contexts.count; i++) {
		struct pdx_context context = profile->contexts.items[i];

		context.event = event_numbers[context.event];
		context_numbers[i] = PDX_FILTERED_OUT;
		if (context.event == PDX_NOT_CHOSEN || !selects_context(filter, &context))
			continue;
		context_numbers[i] = (uint32_t)kept;
		profile->contexts.items[kept++] = context;
	}
	profile->contexts.count = kept;

	kept = 0;
	pdx_vec_each (entry, &profile->entries) {
		entry->context = context_numbers[entry->context];
		if (entry->context != PDX_FILTERED_OUT &&
		    selects_site(filter, &profile->sites.items[entry->site]))
			profile->entries.items[kept++] = *entry;
	}
	profile->entries.count = kept;
}

enum pdx_status pdx_profile_select(struct pdx_profile *profile,
				   const struct pdx_profile_request *request,
				   struct pdx_diagnostics *diags, struct pdx_error *err)
{
	size_t events = profile->events.count;
	uint32_t *numbers = calloc(events + profile->contexts.count + 1, sizeof(*numbers));

	if (!numbers)
		return pdx_fail_memory(err);

	enum pdx_status status = pdx_profile_choose_events(profile, request, numbers, diags, err);

	if (status == PDX_OK)
		drop_entries(profile, request->filter, numbers, numbers + events);
	free(numbers);
	return status;
}
