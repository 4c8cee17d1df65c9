/* How far to trust the counts: how they were taken, what was lost, and what stayed unresolved. */
#include <math.h>

#include "analysis/overview/parts.h"
#include "output/diagnostics.h"
#include "profile/query/stack_quality.h"
#include "recording/stacks/reader.h"

enum { FEW_SAMPLES = 1000 };

static void state(struct pdx_overview_builder *b, enum pdx_trust level, const char *text,
		  const char *remedy)
{
	struct pdx_statement statement = {
		level,
		pdx_overview_text(b, "%s", text),
		remedy ? pdx_overview_text(b, "%s", remedy) : NULL,
	};

	b->out_of_memory |= !pdx_vec_push(&b->overview->trust, statement);
}

enum pdx_trust pdx_trust_of(enum pdx_severity level)
{
	return level == PDX_SEVERITY_LOSS      ? PDX_TRUST_LOSS
	       : level == PDX_SEVERITY_WARNING ? PDX_TRUST_DOUBT
					       : PDX_TRUST_NOTE;
}

/* Such an event is reported by the kernel's own code, and not by a timer or a counter. */
static bool is_occurrence(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_TRACEPOINT ||
	       (attr->type == PERF_TYPE_SOFTWARE && attr->config != PERF_COUNT_SW_CPU_CLOCK &&
		attr->config != PERF_COUNT_SW_TASK_CLOCK);
}

static void state_sampling(struct pdx_overview_builder *b)
{
	const struct perf_event_attr *attr = b->event->recorded ? &b->event->recorded->attr : NULL;
	/* The widest 95% interval, that of a share of one half. */
	double margin = fmax(0.1, 100 * 1.96 * 0.5 / sqrt((double)b->total.count));

	if (attr && is_occurrence(attr)) {
		state(b, PDX_TRUST_NOTE,
		      "counts are samples of where this event happened, and say nothing of time spent; they have no skid",
		      NULL);
		return;
	}
	state(b, b->total.count < FEW_SAMPLES ? PDX_TRUST_DOUBT : PDX_TRUST_NOTE,
	      pdx_overview_text(
		      b,
		      "counts are sampled, not exact: a share may be off by %.*f percentage points",
		      margin < 10, margin),
	      b->total.count < FEW_SAMPLES ? "record for longer, or more often with perf record -F"
					   : NULL);
	/* A software clock accepts the precise flag, and ignores it. */
	if (attr && attr->type != PERF_TYPE_SOFTWARE && attr->precise_ip >= 2)
		state(b, PDX_TRUST_NOTE, "samples are precise, so they have little or no skid",
		      NULL);
	else
		state(b, PDX_TRUST_NOTE,
		      "samples are subject to skid: they tend to land just after the instruction that took the time",
		      NULL);
}

static void state_method(struct pdx_overview_builder *b)
{
	const struct pdx_recording *recording = b->recording;
	const struct pdx_pt_config *config = recording ? &recording->trace.config : NULL;

	if (!b->event)
		state(b, PDX_TRUST_DOUBT, "there are no samples and no Intel PT branches to count",
		      "pdx info shows what the capture holds");
	else if (!b->total.count && b->filtered)
		state(b, PDX_TRUST_DOUBT, "the filters select nothing", NULL);
	else if (!b->total.count)
		state(b, PDX_TRUST_DOUBT, "nothing could be counted", NULL);
	else if (!b->event->traced)
		state_sampling(b);
	else if (pdx_is_estimate(b->event->name, true))
		state(b, PDX_TRUST_NOTE, "counts are estimates of executions, not time", NULL);
	else
		state(b, PDX_TRUST_SOUND,
		      pdx_overview_text(
			      b,
			      "counts are exact for the traced part%s: they are executions, not time",
			      !config || config->kernel == config->user ? ""
			      : config->user				? ", which is user space"
									: ", which is the kernel"),
		      NULL);
}

/* The overview has named its input already. */
static void state_diagnostic(struct pdx_overview_builder *b,
			     const struct pdx_diagnostic *diagnostic)
{
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	struct pdx_diagnostic own = *diagnostic;

	if (own.input && pdx_equal(own.input, b->overview->input))
		own.input = NULL;

	const char *text = pdx_diagnostic_words(&own, PDX_WORD_ORIGIN | PDX_WORD_PROBLEM, &arena);
	const char *remedy = pdx_diagnostic_words(&own, PDX_WORD_REMEDY, &arena);

	if (text && remedy)
		state(b, pdx_trust_of(own.severity), text, *remedy ? remedy : NULL);
	b->out_of_memory |= !text || !remedy;
}

static void state_diagnostics(struct pdx_overview_builder *b, size_t first, size_t end)
{
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics digest = { 0 };
	struct pdx_digest how = { .first = first,
				  .end = end,
				  .least = PDX_SEVERITY_INFO,
				  .most_gaps = b->request->most_gaps };

	pdx_diagnostics_digest(b->request->input->diags, how, &digest);
	pdx_diagnostics_each (diagnostic, &digest)
		state_diagnostic(b, diagnostic);
	b->out_of_memory |= digest.out_of_memory;
}

static void state_losses(struct pdx_overview_builder *b, size_t of_counting)
{
	uint64_t lost_samples = 0, lost_records = 0, errors = 0, overflows = 0;
	const struct pdx_diagnostics *diags = b->request->input->diags;
	bool lost = diags->omitted;

	pdx_diagnostics_each (diagnostic, diags)
		lost |= diagnostic->severity == PDX_SEVERITY_LOSS &&
			!pdx_diagnostic_is_gap(diagnostic);
	pdx_vec_each (capture, &b->profile->captures) {
		lost_samples = pdx_saturating_add(lost_samples, capture->lost_samples);
		lost_records = pdx_saturating_add(lost_records, capture->lost_records);
		errors += capture->trace.errors;
		overflows += capture->trace.overflows;
	}
	pdx_overview_fact(b, "lost_samples", PDX_COUNT_CELL(lost_samples));
	pdx_overview_fact(b, "lost_records", PDX_COUNT_CELL(lost_records));
	pdx_overview_fact(b, "trace_errors", PDX_COUNT_CELL(errors));
	pdx_overview_fact(b, "trace_overflows", PDX_COUNT_CELL(overflows));
	if (b->total.count && !lost && !lost_samples && !lost_records && !errors && !overflows)
		state(b, PDX_TRUST_SOUND,
		      b->event->traced && !pdx_is_estimate(b->event->name, true)
			      ? "nothing was lost: the trace has no errors and no overflows"
			      : "no samples were lost",
		      NULL);
	state_diagnostics(b, 0, of_counting);
}

static void state_names(struct pdx_overview_builder *b)
{
	struct pdx_amount named = { 0 };

	pdx_vec_each (entry, &b->profile->entries)
		if (b->profile->sites.items[entry->site].symbol)
			pdx_amount_add(&named, pdx_entry_amount(entry));
	pdx_overview_fact(b, "unresolved", PDX_COUNT_CELL(b->total.count - named.count));
	if (pdx_amount_share(named, b->total) >= 0.99)
		state(b, PDX_TRUST_SOUND,
		      pdx_overview_text(b, "%s are in functions with a name",
					pdx_overview_share(b, named)),
		      NULL);
}

static void state_whole_stacks(struct pdx_overview_builder *b, const struct pdx_profile *stacks)
{
	struct pdx_amount whole = pdx_profile_stacks_ending(stacks, PDX_STACK_WHOLE);
	struct pdx_amount unjudged = pdx_profile_stacks_ending(stacks, PDX_STACK_UNJUDGED);
	double share = pdx_amount_share(whole, b->total),
	       untold = pdx_amount_share(unjudged, b->total);
	const char *text;

	pdx_overview_fact(b, "whole_stacks", PDX_COUNT_CELL(whole.count));
	if (unjudged.count == b->total.count)
		return;
	text = pdx_overview_text(b, "%s have a stack that reaches their thread's first function",
				 pdx_overview_share(b, whole));
	if (untold >= 0.01)
		text = pdx_overview_text(b, "%s; for %s, that cannot be told", text,
					 pdx_overview_share(b, unjudged));
	state(b,
	      share >= 0.9	      ? PDX_TRUST_SOUND
	      : share + untold >= 0.9 ? PDX_TRUST_NOTE
				      : PDX_TRUST_DOUBT,
	      text, NULL);
}

/* The overview shows no stacks, so a cut one does not make it partial. */
static void state_stacks(struct pdx_overview_builder *b)
{
	const struct pdx_event *event = b->total.count ? b->event->recorded : NULL;
	const struct pdx_profile *stacks = &b->overview->stacks.profile;
	struct pdx_error err;

	if (!event || !stacks->entries.count ||
	    !pdx_event_has_user_stacks(event, pdx_capture_info(b->recording->capture)))
		return;
	b->out_of_memory |= pdx_profile_diagnose_stacks(stacks, PDX_SEVERITY_INFO,
							b->request->input->diags, &err) != PDX_OK;
	state_whole_stacks(b, stacks);
}

void pdx_overview_add_trust(struct pdx_overview_builder *b, size_t of_counting)
{
	const char *arch = pdx_profile_foreign_arch(b->profile);

	state_method(b);
	if (arch && b->total.count)
		state(b, PDX_TRUST_NOTE,
		      pdx_overview_text(
			      b,
			      "there is no instruction mix: pdx decodes x86 and arm64, and this ran on %s",
			      arch),
		      NULL);
	state_losses(b, of_counting);
	state_names(b);
	state_stacks(b);
	state_diagnostics(b, of_counting, b->request->input->diags->set.count);
}
