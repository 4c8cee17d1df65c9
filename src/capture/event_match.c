#include "capture/event_match.h"

#include "base/error.h"
#include "base/text.h"

static const char MODIFIERS[] = "ukhIGHpPSDWebRX";

/* "EVENT:MODIFIERS", "EVENT/TERMS/MODIFIERS" or "PMU/EVENT,TERMS/MODIFIERS". */
struct event_name {
	struct pdx_span pmu, event, terms, modifiers;
};

static struct pdx_span take_term(struct pdx_span *terms)
{
	const char *comma = memchr(terms->start, ',', pdx_span_length(*terms));
	struct pdx_span term = { terms->start, comma ? comma : terms->end };

	terms->start = comma ? comma + 1 : terms->end;
	return term;
}

/* Whether a term says how to sample, and not what. */
static bool is_sampling_term(struct pdx_span term)
{
	static const char *const words[] = { "freq",	     "period",	"call-graph", "stack-size",
					     "max-stack",    "inherit", "no-inherit", "overwrite",
					     "no-overwrite", "time" };
	const char *equals = memchr(term.start, '=', pdx_span_length(term));

	term.end = equals ? equals : term.end;
	for (size_t i = 0; i < PDX_COUNT(words); i++)
		if (pdx_span_is(term, words[i]))
			return true;
	return false;
}

static struct event_name parse(const char *text)
{
	const char *end = strchr(text, 0), *open = strchr(text, '/'), *close = strrchr(text, '/');
	struct pdx_span none = { end, end };
	struct event_name name = { none, { text, end }, none, none };

	if (open != close) {
		struct pdx_span rest = { open + 1, close }, first;

		name = (struct event_name){
			none, { text, open }, rest, { close + 1 + (close[1] == ':'), end }
		};
		first = take_term(&rest);
		if (pdx_span_length(first) && !memchr(first.start, '=', pdx_span_length(first)) &&
		    !is_sampling_term(first))
			name = (struct event_name){ name.event, first, rest, name.modifiers };
	}

	const char *colon = memrchr(name.event.start, ':', pdx_span_length(name.event));

	if (colon && colon + 1 + strspn(colon + 1, MODIFIERS) == name.event.end) {
		name.modifiers = (struct pdx_span){ colon + 1, name.event.end };
		name.event.end = colon;
	}
	return name;
}

/* Whether only modifiers are left, as in "cycles:ppp", or terms too, as in "intel_pt/cyc/u". */
static bool is_decoration(const char *rest)
{
	if (*rest == '/')
		return true;
	rest += *rest == ':';
	return strspn(rest, MODIFIERS) == strlen(rest);
}

static bool names_plain_event(const char *wanted, const char *name)
{
	size_t length = strlen(wanted);

	if (!length || !pdx_starts_with(name, wanted))
		return false;
	return !name[length] || ((strchr(":/", name[length]) || wanted[length - 1] == '/') &&
				 is_decoration(name + length));
}

static bool is_absent_or_same(struct pdx_span wanted, struct pdx_span text)
{
	return !pdx_span_length(wanted) || pdx_spans_equal(wanted, text);
}

bool pdx_names_event(const char *wanted, const char *name)
{
	if (names_plain_event(wanted, name))
		return true;
	if (!strchr(wanted, '/') && !strchr(name, '/'))
		return false;

	struct event_name a = parse(wanted), b = parse(name);

	/* One of the two has a PMU, and the other none or the same. */
	return (pdx_span_length(a.pmu) ? is_absent_or_same(b.pmu, a.pmu)
				       : pdx_span_length(b.pmu) != 0) &&
	       pdx_spans_equal(a.event, b.event) && is_absent_or_same(a.terms, b.terms) &&
	       is_absent_or_same(a.modifiers, b.modifiers);
}

static struct pdx_span take_counting_term(struct pdx_span *terms)
{
	struct pdx_span term;

	do
		term = take_term(terms);
	while (is_sampling_term(term));
	return term;
}

static bool same_but_for_pmu(struct event_name a, struct event_name b)
{
	while (pdx_span_length(a.terms) || pdx_span_length(b.terms))
		if (!pdx_spans_equal(take_counting_term(&a.terms), take_counting_term(&b.terms)))
			return false;
	return pdx_spans_equal(a.event, b.event);
}

/* A hybrid CPU has "cycles" once for each kind of core, as in "cpu_core/cycles/". */
static bool is_kind_of_core(struct pdx_span pmu)
{
	return pdx_starts_with(pmu.start, "cpu_");
}

bool pdx_events_count_alike(const char *a, const char *b)
{
	struct event_name first = parse(a), second = parse(b);

	return same_but_for_pmu(first, second) &&
	       (!is_kind_of_core(first.pmu) || !is_kind_of_core(second.pmu) ||
		pdx_spans_equal(first.pmu, second.pmu));
}

/* A bit for each modifier that says where to count. */
static unsigned places_of(struct pdx_span modifiers)
{
	static const char places[] = "ukhIGH";
	unsigned bits = 0;

	for (unsigned i = 0; places[i]; i++)
		bits |= (unsigned)!!memchr(modifiers.start, places[i], pdx_span_length(modifiers))
			<< i;
	return bits;
}

bool pdx_events_differ_in_pmu(const char *a, const char *b)
{
	struct event_name first = parse(a), second = parse(b);

	if (places_of(first.modifiers) != places_of(second.modifiers))
		return false;
	/* As in "cpu_core/event=0x3c/", which has terms in place of an event's name. */
	if (is_kind_of_core(first.event) && is_kind_of_core(second.event) &&
	    !pdx_span_length(first.pmu) && pdx_span_length(first.terms)) {
		first.pmu = first.event;
		second.pmu = second.event;
		second.event = first.event;
	}
	return !pdx_spans_equal(first.pmu, second.pmu) && same_but_for_pmu(first, second);
}
