#include "capture/event_match.h"

#include "base/text.h"

/* Whether only modifiers are left, as in "cycles:ppp", or terms too, as in "intel_pt/cyc/u". */
static bool is_decoration(const char *rest)
{
	if (*rest == '/')
		return true;
	rest += *rest == ':';
	return strspn(rest, "ukhIGHpPSDWebRX") == strlen(rest);
}

static bool names_plain_event(const char *wanted, const char *name)
{
	size_t length = strlen(wanted);

	if (!length || !pdx_starts_with(name, wanted))
		return false;
	return !name[length] || ((strchr(":/", name[length]) || wanted[length - 1] == '/') &&
				 is_decoration(name + length));
}

/* A hybrid CPU has "cycles" once for each kind of core, as in "cpu_core/cycles/". */
static bool names_hybrid_event(const char *wanted, const char *name)
{
	const char *slash = strchr(name, '/');
	size_t length = strlen(wanted);

	return length && slash && pdx_starts_with(name, "cpu_") &&
	       pdx_starts_with(slash + 1, wanted) &&
	       (slash[1 + length] == '/' || slash[1 + length] == ':');
}

bool pdx_names_event(const char *wanted, const char *name)
{
	return names_plain_event(wanted, name) || names_hybrid_event(wanted, name);
}
