#include "recording/itrace.h"

#include <stdio.h>

#include "base/number.h"

enum { USUAL_PERIOD_NANOSECONDS = 100000 };

#define POWER_EVENTS \
	(PDX_PT_WANT(PDX_PT_EVENT_PSB) | PDX_PT_WANT(PDX_PT_EVENT_CBR) | \
	 PDX_PT_WANT(PDX_PT_EVENT_MWAIT) | PDX_PT_WANT(PDX_PT_EVENT_PWRE) | \
	 PDX_PT_WANT(PDX_PT_EVENT_EXSTOP) | PDX_PT_WANT(PDX_PT_EVENT_PWRX))

static const char separators[] = " ,";

/* False if the digits do not fit. Without digits, leaves the number alone. */
static bool take_number(const char **text, uint64_t *number, bool *present)
{
	*text += strspn(*text, separators);
	*present = **text >= '0' && **text <= '9';
	return !*present || pdx_scan_number(text, *text + strlen(*text), 10, number);
}

/* These return what is wrong with the letter's argument, or NULL. */
static const char *take_period(struct pdx_itrace *itrace, const char **text)
{
	static const struct {
		const char *name;
		enum pdx_period_unit unit;
		uint64_t scale;
	} units[] = {
		{ "i", PDX_PERIOD_INSTRUCTIONS, 1 },	   { "t", PDX_PERIOD_TICKS, 1 },
		{ "ms", PDX_PERIOD_NANOSECONDS, 1000000 }, { "us", PDX_PERIOD_NANOSECONDS, 1000 },
		{ "ns", PDX_PERIOD_NANOSECONDS, 1 },
	};
	bool present;

	itrace->period = USUAL_PERIOD_NANOSECONDS;
	itrace->period_unit = PDX_PERIOD_NANOSECONDS;
	if (!take_number(text, &itrace->period, &present))
		return "the period is too large";
	*text += strspn(*text, separators);
	if (!present || !**text)
		return NULL;
	for (size_t i = 0; i < PDX_COUNT(units); i++) {
		if (!pdx_starts_with(*text, units[i].name))
			continue;
		*text += strlen(units[i].name);
		itrace->period_unit = units[i].unit;
		return __builtin_mul_overflow(itrace->period, units[i].scale, &itrace->period)
			       ? "the period is too large"
			       : NULL;
	}
	return "a period needs one of the units i, t, ms, us and ns, as in i100us";
}

static const char *take_callchain(struct pdx_itrace *itrace, const char **text)
{
	uint64_t size = PDX_USUAL_CALLCHAIN;
	bool present;

	if (!take_number(text, &size, &present) || !size || size > PDX_LONGEST_CALLCHAIN)
		return "a call chain holds from 1 to 1024 entries";
	itrace->callchain = (unsigned)size;
	return NULL;
}

static const char *take_skip(struct pdx_itrace *itrace, const char **text)
{
	bool present;

	if (!take_number(text, &itrace->skip, &present) || !present)
		return "s needs the number of events to skip, as in s1000";
	return NULL;
}

static const char *take_error_flags(struct pdx_itrace *itrace, const char **text)
{
	for (; **text == '-' || **text == '+'; *text += 2) {
		if ((*text)[1] == 'o')
			itrace->no_overflows = **text == '-';
		else if ((*text)[1] == 'l')
			itrace->no_losses = **text == '-';
		else
			return "e takes only the flags -o (no overflows) and -l (no lost data)";
	}
	return NULL;
}

static unsigned kinds_of(char letter)
{
	switch (letter) {
	case 'i':
		return PDX_PT_WANT(PDX_PT_EVENT_INSTRUCTION);
	case 'b':
	case 'c':
	case 'r':
		return PDX_PT_WANT(PDX_PT_EVENT_BRANCH);
	case 'x':
		return PDX_PT_WANT(PDX_PT_EVENT_TRANSACTION);
	case 'w':
		return PDX_PT_WANT(PDX_PT_EVENT_PTWRITE);
	case 'p':
		return POWER_EVENTS;
	case 'e':
		return PDX_PT_WANT(PDX_PT_EVENT_ERROR);
	case 'I':
		return PDX_PT_WANT(PDX_PT_EVENT_CFE) | PDX_PT_WANT(PDX_PT_EVENT_IFLAG);
	default:
		return 0;
	}
}

enum pdx_status pdx_itrace_parse(struct pdx_itrace *itrace, const char *letters, const char *origin,
				 struct pdx_error *err)
{
	*itrace = (struct pdx_itrace){ 0 };
	for (const char *text = letters; *(text += strspn(text, separators));) {
		const char letter = *text++, *problem = NULL;

		itrace->kinds |= kinds_of(letter);
		itrace->calls |= letter == 'c';
		itrace->returns |= letter == 'r';
		if (letter == 'i')
			problem = take_period(itrace, &text);
		else if (letter == 'g')
			problem = take_callchain(itrace, &text);
		else if (letter == 's')
			problem = take_skip(itrace, &text);
		else if (letter == 'e')
			problem = take_error_flags(itrace, &text);
		else if (!kinds_of(letter))
			return pdx_fail(
				err, PDX_USAGE,
				"%s=%s: the letter '%c' is not supported; use i, b, c, r, x, w, p, e, I, g and s",
				origin, letters, letter);
		if (problem)
			return pdx_fail(err, PDX_USAGE, "%s=%s: %s", origin, letters, problem);
	}
	if (!itrace->kinds)
		return pdx_fail(err, PDX_USAGE,
				"%s=%s selects no events; add i, b, c, r, x, w, p, e or I", origin,
				letters);
	return PDX_OK;
}

/* Writes what perf would put after the colon. */
static void put_modifiers(char *to, const struct perf_event_attr *attr)
{
	bool some_levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	bool some_machines = attr->exclude_host || attr->exclude_guest == some_levels;
	const bool shown[] = {
		some_levels && !attr->exclude_kernel,  some_levels && !attr->exclude_user,
		some_levels && !attr->exclude_hv,      some_machines && !attr->exclude_host,
		some_machines && !attr->exclude_guest,
	};

	for (size_t i = 0; i < PDX_COUNT(shown); i++)
		if (shown[i])
			*to++ = "kuhHG"[i];
	*to = '\0';
}

const char *pdx_pt_event_name(const struct pdx_pt_config *config, enum pdx_pt_event_kind kind,
			      char name[PDX_PT_EVENT_NAME_SIZE])
{
	static const char *const names[] = {
		[PDX_PT_EVENT_BLOCK] = "instructions",
		[PDX_PT_EVENT_INSTRUCTION] = "instructions",
		[PDX_PT_EVENT_BRANCH] = "branches",
		[PDX_PT_EVENT_TRANSACTION] = "transactions",
		[PDX_PT_EVENT_PTWRITE] = "ptwrite",
		[PDX_PT_EVENT_PSB] = "psb",
		[PDX_PT_EVENT_CBR] = "cbr",
		[PDX_PT_EVENT_MWAIT] = "mwait",
		[PDX_PT_EVENT_PWRE] = "pwre",
		[PDX_PT_EVENT_PWRX] = "pwrx",
		[PDX_PT_EVENT_EXSTOP] = "exstop",
		[PDX_PT_EVENT_CFE] = "evt",
		[PDX_PT_EVENT_IFLAG] = "iflag",
		[PDX_PT_EVENT_ERROR] = "error",
		[PDX_PT_EVENT_TICK] = "tick",
	};
	char modifiers[6] = "";

	if (kind <= PDX_PT_EVENT_BRANCH && config->event)
		put_modifiers(modifiers, &config->event->attr);
	snprintf(name, PDX_PT_EVENT_NAME_SIZE, "%s%s%s", names[kind], *modifiers ? ":" : "",
		 modifiers);
	return name;
}
