#include "profile/query/waits.h"

bool pdx_wait_is_counted(struct pdx_wait_gaps *gaps, const struct pdx_wait_interval *wait,
			 const struct pdx_ranges *times, struct pdx_amount *amount)
{
	*amount = (struct pdx_amount){ 1, pdx_selected_time(times, wait->start, wait->end) };
	if (wait->bounds == PDX_WAIT_NO_START)
		gaps->no_start += pdx_selected_time(times, 0, wait->end) != 0;
	if (!amount->weight)
		return false;
	if (wait->bounds == PDX_WAIT_NO_RETURN)
		pdx_amount_add(&gaps->no_return, *amount);
	else if (wait->bounds == PDX_WAIT_OVER_LOSS)
		pdx_amount_add(&gaps->over_loss, *amount);
	else if (wait->bounds == PDX_WAIT_OUTLASTS)
		pdx_amount_add(&gaps->outlasting, *amount);
	return wait->bounds == PDX_WAIT_WHOLE || wait->bounds == PDX_WAIT_OUTLASTS;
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
		shown |= event->quantity == PDX_QUANTITY_WAITS;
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
			remark = ", or those switches and an Intel PT trace with times";
		else if (!event->recorded && !*remark)
			remark = " (a profile that an older pdx saved has none)";
	}
	return pdx_fail(
		err, PDX_UNSUPPORTED,
		"the metric 'offcpu' needs both halves of each context switch and a sample of it, taken in the kernel%s; record with perf record -g -e sched:sched_switch --switch-events",
		remark);
}
