/* How far to trust the counts: how they were taken, what was lost, and what stayed unresolved. */
#include <math.h>

#include "analysis/overview/parts.h"
#include "output/diagnostics.h"
#include "output/real.h"
#include "profile/query/gaps.h"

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

static enum pdx_trust trust_of(enum pdx_severity level)
{
	return level == PDX_SEVERITY_LOSS      ? PDX_TRUST_LOSS
	       : level == PDX_SEVERITY_WARNING ? PDX_TRUST_DOUBT
					       : PDX_TRUST_NOTE;
}

/* NULL for a saved profile. */
static const struct perf_event_attr *attr_of_event(const struct pdx_overview_builder *b)
{
	const struct pdx_recording *recording = b->request->recording;
	const struct pdx_capture_info *info =
		recording ? pdx_capture_info(recording->capture) : NULL;

	for (size_t i = 0; info && i < info->event_count; i++)
		if (pdx_equal(info->events[i]->name, b->event->name))
			return &info->events[i]->attr;
	return NULL;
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
	const struct perf_event_attr *attr = attr_of_event(b);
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
	const struct pdx_recording *recording = b->request->recording;
	const struct pdx_pt_config *config = recording ? &recording->trace.config : NULL;

	if (!b->event)
		state(b, PDX_TRUST_DOUBT, "there are no samples and no Intel PT branches to count",
		      "pdx info shows what the capture holds");
	else if (!b->total.count && b->request->filter)
		state(b, PDX_TRUST_DOUBT, "the filters select nothing", NULL);
	else if (!b->total.count)
		state(b, PDX_TRUST_DOUBT, "nothing could be counted", NULL);
	else if (!b->event->traced)
		state_sampling(b);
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

/* The layer that met a loss has worded it, as "FILE: what happened; what to do". */
static void state_note(struct pdx_overview_builder *b, const struct pdx_diagnostic *note)
{
	const char *text = pdx_diagnostic_words(note, PDX_WORD_ALL, &b->overview->arena),
		   *input = b->request->input;

	if (pdx_starts_with(text, input) && pdx_starts_with(text + strlen(input), ": "))
		text += strlen(input) + 2;

	const char *split = strrchr(text, ';');

	if (split && split[1] == ' ')
		state(b, trust_of(note->severity),
		      pdx_overview_text(b, "%.*s", (int)(split - text), text), split + 2);
	else
		state(b, trust_of(note->severity), text, NULL);
}

static void state_losses(struct pdx_overview_builder *b)
{
	uint64_t lost_samples = 0, lost_records = 0, errors = 0, overflows = 0;
	bool lost = b->request->diags->partial;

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
		      b->event->traced
			      ? "nothing was lost: the trace has no errors and no overflows"
			      : "no samples were lost",
		      NULL);

	pdx_diagnostics_each (note, b->request->diags)
		if (note->severity > PDX_SEVERITY_DETAIL)
			state_note(b, note);
}

static enum pdx_status state_gaps(struct pdx_overview_builder *b, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_gaps_fini) struct pdx_gaps gaps = { 0 };
	uint64_t resolved = 0;

	PDX_TRY(pdx_profile_gaps(b->profile, pdx_overview_needs(b->profile), b->request->most_gaps,
				 &gaps, err));
	pdx_vec_each (entry, &b->profile->entries)
		if (b->profile->sites.items[entry->site].symbol)
			resolved += entry->count;
	pdx_overview_fact(b, "unresolved", PDX_COUNT_CELL(b->total.count - resolved));
	if (resolved && resolved >= b->total.count - b->total.count / 100)
		state(b, PDX_TRUST_SOUND,
		      pdx_overview_text(b, "%s of the %ss are in functions with a name",
					PDX_PERCENT(resolved, b->total.count), b->unit),
		      NULL);
	pdx_vec_each (gap, &gaps.list)
		if (gap->level > PDX_SEVERITY_DETAIL)
			state(b, trust_of(gap->level), gap->text, gap->remedy);
	return PDX_OK;
}

unsigned pdx_overview_needs(const struct pdx_profile *profile)
{
	return PDX_DETAIL_DSO | PDX_DETAIL_SYMBOL |
	       (pdx_profile_foreign_arch(profile) ? 0 : PDX_DETAIL_INSN);
}

enum pdx_status pdx_overview_add_trust(struct pdx_overview_builder *b, struct pdx_error *err)
{
	const char *arch = pdx_profile_foreign_arch(b->profile);

	state_method(b);
	if (arch && b->total.count)
		state(b, PDX_TRUST_NOTE,
		      pdx_overview_text(
			      b, "there is no instruction mix: pdx decodes x86, and this ran on %s",
			      arch),
		      NULL);
	state_losses(b);
	PDX_TRY(state_gaps(b, err));
	pdx_diagnostics_each (note, &b->doubts) {
		struct pdx_diagnostic doubt = *note;

		doubt.severity = PDX_SEVERITY_WARNING;
		if (note->severity >= PDX_SEVERITY_WARNING)
			state_note(b, &doubt);
	}
	return PDX_OK;
}
