#include "profile/query/waits.h"

#include "profile/query/select.h"

/* The two events of a capture. Each is a number from 1, or 0 if the profile lacks it. */
struct twins {
	const char *key;
	uint32_t of_samples, of_waits;
};

enum pdx_status pdx_profile_offer_waits(struct pdx_profile *profile, bool wanted,
					struct pdx_error *err)
{
	for (size_t i = 0, count = profile->events.count; wanted && i < count; i++) {
		const struct pdx_profile_event *source = &profile->events.items[i];
		struct pdx_profile_event event = { .capture = source->capture,
						   .of_waits = true,
						   .recorded = source->recorded };

		if (!source->has_waits)
			continue;
		event.name = pdx_intern(&profile->strings, PDX_WAITS_EVENT);
		if (!event.name || !pdx_vec_push(&profile->events, event))
			return pdx_fail_memory(err);
	}
	return pdx_profile_separate_waits(profile, err);
}

enum pdx_status pdx_profile_separate_waits(struct pdx_profile *profile, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_map_fini) struct pdx_map captures = PDX_MAP(struct twins);
	bool dropped = false;

	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct pdx_profile_event *event = &profile->events.items[i];

		if (!event->has_waits && !event->of_waits)
			continue;

		struct twins *twins = pdx_map_insert(&captures, &event->capture, NULL);

		if (!twins)
			return pdx_fail_memory(err);
		*(event->of_waits ? &twins->of_waits : &twins->of_samples) = i + 1;
	}
	pdx_vec_each (context, &profile->contexts) {
		const struct pdx_profile_event *event = &profile->events.items[context->event];

		if (event->of_waits == (context->wait != PDX_WAIT_UNTOLD))
			continue;

		const struct twins *twins = pdx_map_find(&captures, &event->capture);
		uint32_t twin = !twins ? 0 : event->of_waits ? twins->of_samples : twins->of_waits;

		context->event = twin ? twin - 1 : PDX_DROPPED;
		dropped |= !twin;
	}
	return dropped ? pdx_profile_drop(profile, err) : PDX_OK;
}

static void diagnose_gap(struct pdx_diagnostics *diags, enum pdx_severity severity,
			 enum pdx_diagnostic_code code, struct pdx_amount gap)
{
	if (gap.count)
		pdx_diagnostics_add(diags, &(struct pdx_diagnostic){ .severity = severity,
								     .code = code,
								     .amount = gap.weight,
								     .total = gap.count });
}

void pdx_profile_diagnose_waits(const struct pdx_profile *profile, struct pdx_diagnostics *diags)
{
	struct pdx_wait_gaps sum = { 0 };
	bool shown = false;

	pdx_vec_each (event, &profile->events)
		shown |= event->of_waits;
	if (!shown)
		return;
	pdx_vec_each (capture, &profile->captures) {
		pdx_amount_add(&sum.no_stack, capture->waits.no_stack);
		pdx_amount_add(&sum.no_return, capture->waits.no_return);
		pdx_amount_add(&sum.over_loss, capture->waits.over_loss);
		pdx_amount_add(&sum.untimed, capture->waits.untimed);
		pdx_amount_add(&sum.outlasting, capture->waits.outlasting);
		sum.no_start = pdx_saturating_add(sum.no_start, capture->waits.no_start);
	}
	diagnose_gap(diags, PDX_SEVERITY_LOSS, PDX_DIAG_WAITS_WITHOUT_STACK, sum.no_stack);
	diagnose_gap(diags, PDX_SEVERITY_LOSS, PDX_DIAG_WAITS_WITHOUT_END, sum.no_return);
	diagnose_gap(diags, PDX_SEVERITY_LOSS, PDX_DIAG_WAITS_OVER_LOSS, sum.over_loss);
	diagnose_gap(diags, PDX_SEVERITY_LOSS, PDX_DIAG_WAITS_UNTIMED, sum.untimed);
	diagnose_gap(diags, PDX_SEVERITY_INFO, PDX_DIAG_WAITS_OUTLAST_CAPTURE, sum.outlasting);
	diagnose_gap(diags, PDX_SEVERITY_INFO, PDX_DIAG_WAITS_PRECEDE_CAPTURE,
		     (struct pdx_amount){ .count = sum.no_start });
}

enum pdx_status pdx_fail_without_waits(const struct pdx_profile *profile, struct pdx_error *err)
{
	const char *remark = "";

	pdx_vec_each (event, &profile->events) {
		if (event->traced)
			remark = ", and does not come from Intel PT yet";
		else if (!event->recorded && !*remark)
			remark = " (a profile that an older pdx saved has none)";
	}
	return pdx_fail(
		err, PDX_UNSUPPORTED,
		"the metric 'offcpu' needs both halves of each context switch and a sample of it, taken in the kernel%s; record with perf record -g -e sched:sched_switch --switch-events",
		remark);
}
