/*
 * What a user should know about a result, as data. The library collects diagnostics, and
 * output/diagnostics.h puts them into words. A zeroed list is empty. Not thread-safe.
 */
#ifndef PDX_BASE_DIAGNOSTICS_H
#define PDX_BASE_DIAGNOSTICS_H

#include <stdbool.h>

#include "base/strings.h"
#include "base/vec.h"

enum pdx_diagnostic_code {
#define DIAGNOSTIC(code, wording, remedy) PDX_DIAG_##code,
#include "base/diagnostics/catalogue.def"
#undef DIAGNOSTIC
};

/* What does not apply is NULL or 0. It has no padding, since it is compared as bytes. */
struct pdx_diagnostic {
	enum pdx_severity severity;
	enum pdx_diagnostic_code code;
	const char *input;     /* the file in which it was met, */
	uint64_t offset, line; /* and where in that */
	const char *subject;   /* the binary, event, option or other thing that it is about */
	uint64_t amount, total;
	const char *unit;   /* of those two, in the singular, where the code leaves it open */
	const char *detail; /* a cause that the code leaves open */
	const char *remedy; /* in place of the catalogue's */
};

struct pdx_diagnostics {
	struct pdx_map set; /* of struct pdx_diagnostic, in the order of their first mention */
	struct pdx_strings texts;
	size_t omitted; /* those past the limit */
	bool partial;	/* there was a PDX_SEVERITY_LOSS, kept or not */
	bool out_of_memory;
};

/* Copies a diagnostic and its strings into the list, unless it is there already. */
void pdx_diagnostics_add(struct pdx_diagnostics *diags, const struct pdx_diagnostic *diagnostic);

/* pdx_diagnose(diags, PDX_SEVERITY_LOSS, SAMPLES_LOST, .input = path, .amount = lost) */
#define pdx_diagnose(diags, how_grave, what, ...) \
	pdx_diagnostics_add(diags, &(struct pdx_diagnostic){ .severity = (how_grave), \
							     .code = PDX_DIAG_##what, \
							     __VA_ARGS__ })

/* input may be NULL. Otherwise it becomes the input of each of `more` that names none. */
void pdx_diagnostics_append(struct pdx_diagnostics *diags, const struct pdx_diagnostics *more,
			    const char *input);

/* Adding reports no failure. This returns PDX_NO_MEMORY if a diagnostic could not be kept. */
enum pdx_status pdx_diagnostics_status(const struct pdx_diagnostics *diags, struct pdx_error *err);

#define pdx_diagnostics_each(item, diags) pdx_map_each (struct pdx_diagnostic, item, &(diags)->set)

void pdx_diagnostics_fini(struct pdx_diagnostics *diags);

#endif
