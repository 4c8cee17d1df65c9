#include "base/diagnostics.h"

enum { MOST_DIAGNOSTICS = 10000 };

static bool intern(struct pdx_diagnostics *diags, const char **text)
{
	return !*text || (*text = pdx_intern(&diags->texts, *text));
}

void pdx_diagnostics_add(struct pdx_diagnostics *diags, const struct pdx_diagnostic *diagnostic)
{
	struct pdx_diagnostic own = *diagnostic;

	diags->partial |= own.severity == PDX_SEVERITY_LOSS;
	diags->set.key_size = diags->set.entry_size = sizeof(own);
	if (diags->set.count == MOST_DIAGNOSTICS)
		diags->omitted++;
	else if (!intern(diags, &own.input) || !intern(diags, &own.subject) ||
		 !intern(diags, &own.unit) || !intern(diags, &own.detail) ||
		 !intern(diags, &own.remedy) || !pdx_map_insert(&diags->set, &own, NULL))
		diags->out_of_memory = true;
}

void pdx_diagnostics_append(struct pdx_diagnostics *diags, const struct pdx_diagnostics *more,
			    const char *input)
{
	pdx_diagnostics_each (item, more) {
		struct pdx_diagnostic copy = *item;

		copy.input = copy.input ? copy.input : input;
		pdx_diagnostics_add(diags, &copy);
	}
	diags->omitted += more->omitted;
	diags->partial |= more->partial;
	diags->out_of_memory |= more->out_of_memory;
}

enum pdx_status pdx_diagnostics_status(const struct pdx_diagnostics *diags, struct pdx_error *err)
{
	return diags->out_of_memory ? pdx_fail_memory(err) : PDX_OK;
}

void pdx_diagnostics_fini(struct pdx_diagnostics *diags)
{
	pdx_map_fini(&diags->set);
	pdx_strings_fini(&diags->texts);
	*diags = (struct pdx_diagnostics){ 0 };
}
