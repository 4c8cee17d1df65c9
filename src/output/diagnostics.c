#include "output/diagnostics.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "output/real.h"

enum { MOST_OF_ONE_CODE = 10, SMALL_GAP = 1000 /* one in so many */ };

static const struct {
	char name[PDX_DIAGNOSTIC_NAME_SIZE];
	const char *wording, *remedy;
} catalogue[] = {
#define DIAGNOSTIC(code, wording, remedy) { #code, wording, remedy },
#include "base/diagnostics/catalogue.def"
#undef DIAGNOSTIC
};

static void fill_in(struct pdx_out *out, const char *wording, const struct pdx_diagnostic *d)
{
	char id[PDX_NUMBER_SIZE];
	const char *const fields[][2] = {
		{ "{subject}", d->subject },
		{ "{amount}", PDX_GROUPED(d->amount) },
		{ "{total}", PDX_GROUPED(d->total) },
		{ "{unit}", d->unit },
		{ "{detail}", d->detail },
		{ "{s}", pdx_plural(d->amount) },
		{ "{share}", PDX_PERCENT(d->amount, d->total) },
		{ "{id}", id },
		{ "{duration}", PDX_DURATION(d->amount) },
	};

	*pdx_put_decimal(id, d->amount) = '\0';
	while (*wording) {
		size_t i = 0;

		while (i < PDX_COUNT(fields) && !pdx_starts_with(wording, fields[i][0]))
			i++;
		if (i == PDX_COUNT(fields)) {
			pdx_out_char(out, *wording++);
			continue;
		}
		pdx_out_string(out, fields[i][1] ? fields[i][1] : "");
		wording += strlen(fields[i][0]);
	}
}

static bool is_about_unread_kernel(const struct pdx_diagnostic *d)
{
	return (d->code == PDX_DIAG_UNRESOLVED_BINARY ||
		d->code == PDX_DIAG_UNRESOLVED_INSTRUCTION) &&
	       d->subject && pdx_starts_with(d->subject, "[kernel");
}

const char *pdx_diagnostic_words(const struct pdx_diagnostic *diagnostic, unsigned parts,
				 struct pdx_arena *arena)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
	const char *usual_remedy = catalogue[diagnostic->code].remedy;

	if (parts & PDX_WORD_ORIGIN && diagnostic->input)
		pdx_out_printf(&out, "%s: ", diagnostic->input);
	if (parts & PDX_WORD_ORIGIN && diagnostic->offset)
		pdx_out_printf(&out, "offset 0x%" PRIx64 ": ", diagnostic->offset);
	if (parts & PDX_WORD_ORIGIN && diagnostic->line)
		pdx_out_printf(&out, "line %" PRIu64 ": ", diagnostic->line);
	if (parts & PDX_WORD_PROBLEM)
		fill_in(&out, catalogue[diagnostic->code].wording, diagnostic);
	if (parts & PDX_WORD_REMEDY && (diagnostic->remedy || usual_remedy)) {
		pdx_out_string(&out, out.used ? "; " : "");
		if (diagnostic->remedy)
			pdx_out_string(&out, diagnostic->remedy);
		else
			fill_in(&out, usual_remedy, diagnostic);
		if (is_about_unread_kernel(diagnostic))
			pdx_out_string(
				&out, "; or leave the kernel out, as with perf record -e cycles:u");
	}

	const char *text = pdx_out_text(&out);

	return text ? pdx_arena_string(arena, text) : NULL;
}

const char *pdx_diagnostic_name(enum pdx_diagnostic_code code, char name[PDX_DIAGNOSTIC_NAME_SIZE])
{
	for (size_t i = 0; i < PDX_DIAGNOSTIC_NAME_SIZE; i++)
		name[i] = (char)tolower((unsigned char)catalogue[code].name[i]);
	return name;
}

bool pdx_diagnostic_named(const char *name, enum pdx_diagnostic_code *code)
{
	for (size_t i = 0; i < PDX_COUNT(catalogue); i++)
		if (strcasecmp(catalogue[i].name, name) == 0) {
			*code = (enum pdx_diagnostic_code)i;
			return true;
		}
	return false;
}

bool pdx_diagnostic_is_gap(const struct pdx_diagnostic *diagnostic)
{
	return pdx_starts_with(catalogue[diagnostic->code].name, "UNRESOLVED_");
}

/* A system library brings dozens of these. */
static bool is_unpacked_source(const struct pdx_diagnostic *d)
{
	return d->code == PDX_DIAG_BUNDLE_LACKS_FILE && d->unit &&
	       pdx_starts_with(d->unit, "source");
}

static bool is_small(const struct pdx_diagnostic *d, struct pdx_digest how)
{
	return how.most_gaps && !how.keep_small && pdx_diagnostic_is_gap(d) && d->total &&
	       d->amount <= (d->total - 1) / SMALL_GAP;
}

/* Diagnostics that follow each other, and are all gaps of one input, or all have one code. */
static size_t series_length(const struct pdx_diagnostic *first, const struct pdx_diagnostic *end)
{
	const struct pdx_diagnostic *next = first + 1;

	while (next < end &&
	       (pdx_diagnostic_is_gap(first)
			? pdx_diagnostic_is_gap(next) && next->input == first->input
			: next->code == first->code &&
				  is_unpacked_source(next) == is_unpacked_source(first)))
		next++;
	return (size_t)(next - first);
}

static void digest_series(const struct pdx_diagnostic *series, size_t length, struct pdx_digest how,
			  struct pdx_diagnostics *digest)
{
	bool gaps = pdx_diagnostic_is_gap(series);
	size_t most = !how.most_gaps		   ? SIZE_MAX
		      : gaps			   ? how.most_gaps
		      : is_unpacked_source(series) ? 1U
						   : (size_t)MOST_OF_ONE_CODE,
	       count = 0;
	struct pdx_diagnostic rest = { .code = gaps ? PDX_DIAG_UNRESOLVED_MORE
						    : PDX_DIAG_MORE_LIKE_THIS,
				       .input = gaps ? series->input : NULL,
				       .unit = series->unit };
	uint64_t largest = 0;
	bool all_small = true;

	for (size_t i = 0; i < length; i++)
		count += series[i].severity >= how.least;
	for (size_t i = 0, shown = 0; i < length; i++) {
		if (series[i].severity < how.least)
			continue;
		if (!is_small(&series[i], how) && (shown++ < most || count - 1 == most)) {
			pdx_diagnostics_add(digest, &series[i]);
			continue;
		}
		rest.amount++;
		all_small &= is_small(&series[i], how);
		rest.severity = PDX_MAX(rest.severity, series[i].severity);
		largest = PDX_MAX(largest, series[i].amount);
	}
	rest.detail = PDX_PERCENT(largest, series->total);
	if (all_small) {
		rest.code = PDX_DIAG_UNRESOLVED_SMALL;
		rest.severity = PDX_MIN(rest.severity, PDX_SEVERITY_INFO);
	}
	if (rest.amount && rest.severity >= how.least)
		pdx_diagnostics_add(digest, &rest);
}

void pdx_diagnostics_digest(const struct pdx_diagnostics *diags, struct pdx_digest how,
			    struct pdx_diagnostics *digest)
{
	const struct pdx_diagnostic *items = (const void *)diags->set.entries;

	for (size_t i = how.first, length; i < how.end; i += length) {
		length = series_length(&items[i], &items[how.end]);
		digest_series(&items[i], length, how, digest);
	}
}

static void write_if_known(struct pdx_json *json, const char *name, const char *text)
{
	if (text)
		pdx_json_string(json, name, text);
}

static void write_unless_zero(struct pdx_json *json, const char *name, uint64_t number)
{
	if (number)
		pdx_json_count(json, name, number);
}

static void write_json(struct pdx_json *json, const struct pdx_diagnostic *d)
{
	static const char *const severities[] = { "detail", "info", "warning", "loss" };
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	const char *remedy = pdx_diagnostic_words(d, PDX_WORD_REMEDY, &arena);
	const char *message = pdx_diagnostic_words(d, PDX_WORD_ORIGIN | PDX_WORD_PROBLEM, &arena);

	if (!remedy || !message) {
		pdx_out_fail(json->out, ENOMEM);
		return;
	}
	pdx_json_row(json, NULL);
	pdx_json_string(json, "code",
			pdx_diagnostic_name(d->code, (char[PDX_DIAGNOSTIC_NAME_SIZE]){ 0 }));
	pdx_json_string(json, "severity", severities[d->severity]);
	pdx_json_string(json, "subject", d->subject);
	pdx_json_count(json, "amount", d->amount);
	pdx_json_string(json, "remedy", *remedy ? remedy : NULL);
	write_unless_zero(json, "total", d->total);
	write_if_known(json, "unit", d->unit);
	write_if_known(json, "detail", d->detail);
	write_if_known(json, "input", d->input);
	write_unless_zero(json, "offset", d->offset);
	write_unless_zero(json, "line", d->line);
	pdx_json_string(json, "message", message);
	pdx_json_end_object(json);
}

void pdx_json_diagnostics(struct pdx_json *json, const struct pdx_diagnostics *diags)
{
	pdx_json_array(json, "diagnostics");
	pdx_diagnostics_each (diagnostic, diags)
		write_json(json, diagnostic);
	if (diags->omitted)
		write_json(json, &(struct pdx_diagnostic){ .severity = PDX_SEVERITY_WARNING,
							   .code = PDX_DIAG_DIAGNOSTICS_OMITTED,
							   .amount = diags->omitted });
	pdx_json_end_array(json);
}
