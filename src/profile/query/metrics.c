#include "profile/query/metrics.h"

#include <math.h>

#include "profile/query/quantities.h"
#include "profile/query/waits.h"

/* Where a metric comes from: the main event, unless it is traced, sampled or a quotient. */
struct definition {
	const char *name;
	enum pdx_metric_form form;
	bool count, nanoseconds;
	bool traced, flops, latency;
	const char *sampled[2];	    /* the events that give it */
	enum pdx_quantity quantity; /* gives it before them */
	const char *quotient, *traced_quotient;
	uint64_t (*of_edge)(const struct pdx_profile *profile, const struct pdx_profile_edge *edge);
	unsigned details;
	const char *needs; /* what to record for it, and how */
};

/* A jump to the start of another function is a tail call. */
static uint64_t calls_of(const struct pdx_profile *profile, const struct pdx_profile_edge *edge)
{
	const struct pdx_site *from = &profile->sites.items[edge->from];
	const struct pdx_site *to = &profile->sites.items[edge->to];

	if (pdx_branch_is_near_call(edge->kind))
		return edge->count;
	if ((edge->kind != PDX_INSN_JUMP && edge->kind != PDX_INSN_INDIRECT_JUMP &&
	     edge->kind != PDX_INSN_CONDITIONAL) ||
	    !to->symbol || to->address != to->symbol_start || pdx_symbol_is_cold(to->symbol))
		return 0;
	if (!from->symbol || from->dso != to->dso)
		return edge->count;
	return from->symbol_start == to->symbol_start ||
			       pdx_symbols_are_parts(from->symbol, to->symbol)
		       ? 0
		       : edge->count;
}

#define A_TRACE \
	"an Intel PT trace, or a capture with branch records; record with " \
	"perf record -e intel_pt//u, or with perf record -b"

#define METRICS(METRIC) \
	METRIC(count, .count = true) \
	METRIC(weight, .form = PDX_METRIC_SUM) \
	METRIC(share, .form = PDX_METRIC_SHARE) \
	METRIC(executed, .traced = true, .needs = A_TRACE) \
	METRIC(calls, .traced = true, .of_edge = calls_of, \
	       .details = PDX_DETAIL_EDGES | PDX_DETAIL_SYMBOL, .needs = A_TRACE) \
	METRIC(flops, .traced = true, .flops = true, .details = PDX_DETAIL_INSN | PDX_DETAIL_SIMD, \
	       .needs = A_TRACE) \
	METRIC(cycles, .quantity = PDX_QUANTITY_CYCLES, .sampled = { "cycles", "cpu-cycles" }, \
	       .needs = \
		       "samples of cycles, or a trace with them; record with perf record -e cycles, " \
		       "or with -e intel_pt/cyc/u") \
	METRIC(ipc, .quantity = PDX_QUANTITY_CYCLES, .quotient = "instructions/cycles", \
	       .traced_quotient = "executed/cycles", \
	       .needs = \
		       "samples of cycles and of instructions, or a trace with cycles; record with " \
		       "perf record -e '{cycles,instructions}:S', or with -e intel_pt/cyc/u") \
	METRIC(time, .quantity = PDX_QUANTITY_TIME, .sampled = { "task-clock", "cpu-clock" }, \
	       .nanoseconds = true, \
	       .needs = \
		       "samples of a clock, or a trace with times; record with perf record -e task-clock, " \
		       "or with -T -e intel_pt//u") \
	METRIC(latency, .latency = true, .form = PDX_METRIC_RATIO, .details = PDX_DETAIL_MEMORY, \
	       .needs = "samples with a weight; record with perf mem record") \
	METRIC(offcpu, .quantity = PDX_QUANTITY_WAITS, .nanoseconds = true, \
	       .details = PDX_DETAIL_WAITS)

#define DEFINITION(metric, ...) { .name = #metric, __VA_ARGS__ },
#define NAME(metric, ...) " " #metric

static const struct definition definitions[] = { METRICS(DEFINITION) };
const char pdx_metric_names[] = METRICS(NAME);

void pdx_metrics_default(struct pdx_metrics *metrics)
{
	*metrics = (struct pdx_metrics){
		.items = { { "count", "self_count", .value.count = true },
			   { "weight", "self_weight", .form = PDX_METRIC_SUM },
			   { "share", "self_share", .form = PDX_METRIC_SHARE } },
		.count = 3,
		.measure_count = 1,
	};
}

static const struct definition *definition_of(const char *name, size_t length)
{
	for (size_t i = 0; i < PDX_COUNT(definitions); i++)
		if (strlen(definitions[i].name) == length &&
		    !memcmp(definitions[i].name, name, length))
			return &definitions[i];
	return NULL;
}

static bool is_of_main_event(const struct definition *definition)
{
	return !definition->traced && !definition->quantity && !definition->quotient &&
	       !definition->latency;
}

/* What all the metrics need that are words in some lists. */
struct needs {
	unsigned details, offers;
	bool main_event;
};

static struct needs survey(struct pdx_names lists)
{
	struct needs needs = { .main_event = !lists.count };

	for (size_t i = 0; i < lists.count; i++) {
		for (const char *word = lists.items[i]; *(word += strspn(word, ",/ "));) {
			size_t length = strcspn(word, ",/ ");
			const struct definition *definition = definition_of(word, length);

			word += length;
			if (!definition)
				continue;
			needs.details |= definition->details |
					 (definition->traced ? PDX_DETAIL_ESTIMATE : 0);
			needs.offers |= PDX_OFFER(definition->quantity);
			needs.main_event |= is_of_main_event(definition);
		}
	}
	return needs;
}

unsigned pdx_metrics_details(struct pdx_names lists)
{
	return survey(lists).details;
}

bool pdx_metrics_use_main_event(struct pdx_names lists)
{
	return survey(lists).main_event;
}

struct binder {
	struct pdx_metrics *metrics;
	struct pdx_profile *profile;
	const struct pdx_filter *filter;
	struct pdx_arena arena;
};

static bool is_known(const struct binder *binder, const char *name)
{
	pdx_vec_each (event, &binder->profile->events)
		if (pdx_names_event(name, event->name))
			return true;
	return definition_of(name, strlen(name));
}

/* How well an event answers to a name, from 0 for not at all. Any trace gives a traced metric. */
static int fit_of(const struct binder *binder, const struct pdx_profile_event *event,
		  const char *name, bool traced)
{
	if (event->quantity || (traced ? !event->traced : !pdx_names_event(name, event->name)))
		return 0;
	return pdx_equal(name, event->name) ? 3 : 1 + pdx_filter_event(binder->filter, event->name);
}

/* *found is NULL if no event fits. Different events are never added together. */
static enum pdx_status find_event(const struct binder *binder, const char *name, bool traced,
				  const struct pdx_profile_event **found, struct pdx_error *err)
{
	const struct pdx_profile_event *rival = NULL;
	int best = 0;

	*found = NULL;
	pdx_vec_each (event, &binder->profile->events) {
		int fit = fit_of(binder, event, name, traced);

		if (fit > best) {
			*found = event;
			rival = NULL;
			best = fit;
		} else if (fit && fit == best && event->name != (*found)->name) {
			rival = event;
		}
	}
	if (!rival)
		return PDX_OK;
	return pdx_fail(err, PDX_USAGE, "the metric '%s' could be %s or %s; %schoose with --event",
			name, (*found)->name, rival->name,
			traced ? "" : "give one of those names, or ");
}

/* The first that --event allows. Of loads and stores, that is the loads. */
static const struct pdx_profile_event *find_weighted_event(const struct binder *binder)
{
	pdx_vec_each (event, &binder->profile->events)
		if (event->recorded && pdx_filter_event(binder->filter, event->name) &&
		    event->recorded->attr.sample_type &
			    (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
			return event;
	return NULL;
}

/* NULL if the profile has no event of its quantity, or if --event asks for samples that give it. */
static const struct pdx_profile_event *find_quantity(const struct binder *binder,
						     const struct definition *definition)
{
	const struct pdx_profile_event *found = NULL;

	pdx_vec_each (event, &binder->profile->events) {
		if (definition->quantity && event->quantity == definition->quantity)
			found = event;
		for (size_t i = 0; i < PDX_COUNT(definition->sampled) && definition->sampled[i];
		     i++)
			if (binder->filter->events.count &&
			    pdx_names_event(definition->sampled[i], event->name) &&
			    pdx_filter_event(binder->filter, event->name))
				return NULL;
	}
	return found;
}

static enum pdx_status find_source(const struct binder *binder, const struct definition *definition,
				   const struct pdx_profile_event **found, struct pdx_error *err)
{
	*found = definition->latency ? find_weighted_event(binder)
				     : find_quantity(binder, definition);
	if (definition->traced)
		PDX_TRY(find_event(binder, definition->name, true, found, err));
	for (size_t i = 0; i < PDX_COUNT(definition->sampled) && definition->sampled[i] && !*found;
	     i++)
		PDX_TRY(find_event(binder, definition->sampled[i], false, found, err));
	pdx_vec_each (event, &binder->profile->events)
		if (definition->of_edge && *found && event->name == (*found)->name &&
		    event->traced && !event->has_edges)
			return pdx_fail(
				err, PDX_UNSUPPORTED,
				"the metric '%s' needs edges, which an older pdx did not save for %s; run pdx batch --force again",
				definition->name, event->capture);
	return PDX_OK;
}

static enum pdx_status fail_lacking(const struct definition *definition, struct pdx_error *err)
{
	return pdx_fail(err, PDX_UNSUPPORTED, "the metric '%s' needs %s", definition->name,
			definition->needs);
}

/* name is known. */
static enum pdx_status bind_operand(struct binder *binder, const char *name,
				    struct pdx_operand *operand, struct pdx_error *err)
{
	const struct definition *definition = definition_of(name, strlen(name));
	struct pdx_metrics *metrics = binder->metrics;
	const struct pdx_profile_event *event;

	*operand = (struct pdx_operand){ .count = definition && definition->count };
	if (definition && is_of_main_event(definition))
		return PDX_OK;
	PDX_TRY(definition ? find_source(binder, definition, &event, err)
			   : find_event(binder, name, false, &event, err));
	if (!event && definition && definition->details & PDX_DETAIL_WAITS)
		return pdx_fail_without_waits(binder->profile, err);
	if (!event)
		return definition ? fail_lacking(definition, err)
				  : pdx_fail(err, PDX_NOT_FOUND, "has no samples of %s", name);
	operand->measure = (uint8_t)metrics->measure_count++;
	metrics->measures[operand->measure] =
		(struct pdx_measure){ event->name,
				      event->traced,
				      definition ? definition->of_edge : NULL,
				      definition && definition->flops,
				      definition && definition->latency,
				      event->quantity };
	return PDX_OK;
}

static bool is_sum(const struct binder *binder, const char *name)
{
	const struct definition *definition = definition_of(name, strlen(name));

	return definition ? !definition->quotient && definition->form == PDX_METRIC_SUM
			  : is_known(binder, name);
}

/*
 * Cuts "A/B" in two, and returns B. Event names have slashes too, so each is tried. NULL, with the
 * text as it was, unless both are sums.
 */
static const char *split_quotient(const struct binder *binder, char *text)
{
	for (char *slash = text; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		if (is_sum(binder, text) && is_sum(binder, slash + 1))
			return slash + 1;
	}
	return NULL;
}

static const char *quotient_of(const struct binder *binder, const struct definition *definition)
{
	return find_quantity(binder, definition_of("cycles", strlen("cycles")))
		       ? definition->traced_quotient
		       : definition->quotient;
}

/* *bound stays false if the text is no metric. */
static enum pdx_status bind_metric(struct binder *binder, struct pdx_span text, bool *bound,
				   struct pdx_error *err)
{
	struct pdx_metrics *metrics = binder->metrics;
	const struct definition *definition = definition_of(text.start, pdx_span_length(text));
	bool quotient = definition && definition->quotient;
	const char *self_name = pdx_arena_printf(&binder->arena, "self_%.*s",
						 (int)pdx_span_length(text), text.start);
	struct pdx_metric metric = {
		.name = pdx_intern_bytes(&binder->profile->strings, text.start,
					 pdx_span_length(text)),
		.self_name = self_name ? pdx_intern(&binder->profile->strings, self_name) : NULL,
		.form = definition ? definition->form : PDX_METRIC_SUM,
		.nanoseconds = definition && definition->nanoseconds,
	};
	char *value =
		metric.name && metric.self_name
			? pdx_arena_string(&binder->arena,
					   quotient ? quotient_of(binder, definition) : metric.name)
			: NULL;

	if (!value)
		return pdx_fail_memory(err);
	if (metrics->count == PDX_MOST_METRICS)
		return pdx_fail(err, PDX_USAGE, "there can be at most %d metrics",
				PDX_MOST_METRICS);
	for (size_t i = 0; i < metrics->count; i++)
		if (metrics->items[i].name == metric.name)
			return pdx_fail(err, PDX_USAGE, "the metric '%s' is given twice",
					metric.name);

	bool single = is_known(binder, value);
	const char *divisor = single ? NULL : split_quotient(binder, value);

	if (!single && !divisor)
		return quotient ? fail_lacking(definition, err) : PDX_OK;
	PDX_TRY(bind_operand(binder, value, &metric.value, err));
	if (definition && definition->latency)
		metric.divisor = (struct pdx_operand){ metric.value.measure, .count = true };
	if (divisor) {
		metric.form = PDX_METRIC_RATIO;

		enum pdx_status status = bind_operand(binder, divisor, &metric.divisor, err);

		/* The remedy must give both events, and not the divisor alone. */
		if (status != PDX_OK)
			return quotient && status == PDX_UNSUPPORTED ? fail_lacking(definition, err)
								     : status;
	}
	metrics->items[metrics->count++] = metric;
	*bound = true;
	return PDX_OK;
}

/* An event's terms have commas too, so a name ends at the first comma that leaves it known. */
static enum pdx_status bind_list(struct binder *binder, const char *list, struct pdx_error *err)
{
	for (const char *end = list;; end++) {
		bool bound = false;

		end = strchrnul(end, ',');
		PDX_TRY(bind_metric(binder, pdx_span_trim((struct pdx_span){ list, end }), &bound,
				    err));
		if (!*end && bound)
			return PDX_OK;
		if (!*end)
			return pdx_fail(
				err, PDX_NOT_FOUND,
				"'%.*s' is no metric, no event with samples, and no quotient A/B of two that add up; the metrics are%s",
				(int)PDX_MIN(strcspn(list, ","), 200), list, pdx_metric_names);
		if (bound)
			list = end + 1;
	}
}

enum pdx_status pdx_metrics_bind(struct pdx_metrics *metrics, struct pdx_names lists,
				 struct pdx_profile *profile, const struct pdx_filter *filter,
				 struct pdx_error *err)
{
	struct binder binder = { .metrics = metrics, .profile = profile, .filter = filter };
	enum pdx_status status = pdx_profile_offer_quantities(profile, survey(lists).offers, err);

	pdx_metrics_default(metrics);
	if (lists.count)
		*metrics = (struct pdx_metrics){ .measure_count = 1, .chosen = true };
	for (size_t i = 0; i < lists.count && status == PDX_OK; i++)
		status = bind_list(&binder, lists.items[i], err);
	pdx_arena_fini(&binder.arena);
	return status;
}

enum pdx_status pdx_measure_of_calls(struct pdx_measure *calls, struct pdx_profile *profile,
				     const struct pdx_filter *filter, struct pdx_error *err)
{
	static const char *const name = "calls";
	struct pdx_metrics metrics;

	PDX_TRY(pdx_metrics_bind(&metrics, (struct pdx_names){ &name, 1 }, profile, filter, err));
	*calls = metrics.measures[metrics.items->value.measure];
	return PDX_OK;
}

struct pdx_cell pdx_metric_cell(const struct pdx_metric *metric, const struct pdx_amount *sums,
				const struct pdx_amount *totals)
{
	uint64_t value = pdx_operand_value(metric->value, sums);
	uint64_t divisor = pdx_operand_value(metric->divisor, sums);

	if (metric->form == PDX_METRIC_SUM)
		return PDX_COUNT_CELL(value);
	if (metric->form == PDX_METRIC_SHARE)
		return PDX_SHARE_CELL(pdx_amount_share(sums[0], totals[0]));
	return divisor ? PDX_REAL_CELL((double)value / (double)divisor) : PDX_EMPTY_CELL;
}

const char *pdx_metric_unit(const struct pdx_metrics *metrics, bool traced)
{
	const struct pdx_metric *metric = metrics->items;

	if (metrics->measures[metric->value.measure].of_edge)
		return "call";
	if (metrics->measures[metric->value.measure].flops)
		return "operation";
	if (metric->nanoseconds)
		return "nanosecond";
	if (metrics->measures[metric->value.measure].quantity == PDX_QUANTITY_CYCLES)
		return "cycle";
	return traced || metric->value.count ? pdx_count_unit(traced) : "event";
}

double pdx_metric_real(struct pdx_cell cell)
{
	return cell.type == PDX_CELL_EMPTY   ? NAN
	       : cell.type == PDX_CELL_COUNT ? (double)cell.count
					     : cell.real;
}
