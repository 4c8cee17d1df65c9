#include "profile/query/quantities.h"

#include "profile/query/select.h"

/* With their spaces, these cannot be the names of recorded events. */
static const char *const event_names[PDX_QUANTITIES] = {
	[PDX_QUANTITY_WAITS] = "off-CPU time",
	[PDX_QUANTITY_CYCLES] = "traced cycles",
	[PDX_QUANTITY_TIME] = "traced time",
};

/* An event that offers quantities, and those that are made of them. */
struct family {
	struct family_key {
		const char *capture, *source;
	} key;
	uint32_t events[PDX_QUANTITIES]; /* numbers from 1, or 0 if the profile lacks one */
};

static struct family_key family_of(const struct pdx_profile_event *event)
{
	return (struct family_key){ event->capture, event->quantity ? event->source : event->name };
}

enum pdx_status pdx_profile_offer_quantities(struct pdx_profile *profile, unsigned wanted,
					     struct pdx_error *err)
{
	for (size_t i = 0, count = profile->events.count; i < count; i++) {
		for (enum pdx_quantity quantity = PDX_QUANTITY_WAITS; quantity < PDX_QUANTITIES;
		     quantity++) {
			const struct pdx_profile_event *source = &profile->events.items[i];
			struct pdx_profile_event event = { .capture = source->capture,
							   .traced = quantity != PDX_QUANTITY_WAITS,
							   .quantity = quantity,
							   .source = source->name,
							   .recorded = source->recorded };

			if (!(source->offers & wanted & PDX_OFFER(quantity)))
				continue;
			event.name = pdx_intern(&profile->strings, event_names[quantity]);
			if (!event.name || !pdx_vec_push(&profile->events, event))
				return pdx_fail_memory(err);
		}
	}
	return pdx_profile_separate_quantities(profile, err);
}

enum pdx_status pdx_profile_separate_quantities(struct pdx_profile *profile, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map families = PDX_MAP(struct family);
	bool dropped = false;

	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct pdx_profile_event *event = &profile->events.items[i];
		struct family_key key = family_of(event);

		if (!event->offers && !event->quantity)
			continue;

		struct family *family = pdx_map_insert(&families, &key, NULL);

		if (!family)
			return pdx_fail_memory(err);
		family->events[event->quantity] = i + 1;
	}
	pdx_vec_each (context, &profile->contexts) {
		const struct pdx_profile_event *event = &profile->events.items[context->event];
		enum pdx_quantity quantity = context->wait ? PDX_QUANTITY_WAITS : context->quantity;
		struct family_key key = family_of(event);

		if (event->quantity == quantity)
			continue;

		const struct family *family = pdx_map_find(&families, &key);
		uint32_t number = family ? family->events[quantity] : 0;

		context->event = number ? number - 1 : PDX_DROPPED;
		dropped |= !number;
	}
	return dropped ? pdx_profile_drop(profile, err) : PDX_OK;
}
