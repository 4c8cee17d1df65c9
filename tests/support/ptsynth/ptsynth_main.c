/* The command line of the generator. */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/ptsynth/basics.h"

struct flag {
	const char *member;
	size_t offset;
	bool takes_number;
};

/* clang-format off */
#define SWITCH(member) { #member, offsetof(struct synth_options, member), false }
#define NUMBER(member) { #member, offsetof(struct synth_options, member), true }

static const struct flag flags[] = {
	NUMBER(instructions), NUMBER(functions), NUMBER(processes), NUMBER(libraries),
	NUMBER(threads), NUMBER(forks), NUMBER(hot_loop), SWITCH(exec), SWITCH(signals),
	SWITCH(vdso), SWITCH(code32), SWITCH(transactions), SWITCH(ptwrite), SWITCH(orderly), SWITCH(far_calls),
	SWITCH(remap), SWITCH(jitdump), SWITCH(kernel), SWITCH(guest), NUMBER(cpus),
	NUMBER(irq_us), NUMBER(slice_us), NUMBER(overflow_every), NUMBER(psb_bytes), SWITCH(cyc),
	SWITCH(noretcomp), SWITCH(long_tnt), SWITCH(deferred_tip), SWITCH(any_ip_form),
	SWITCH(no_mtc), SWITCH(no_tsc), SWITCH(no_branch), SWITCH(exact_returns), SWITCH(filter),
	SWITCH(fup_on_ptw), SWITCH(power_events), SWITCH(cbr_changes), SWITCH(event_trace),
	SWITCH(trig), SWITCH(pebs), NUMBER(chunk_bytes), NUMBER(repeat), SWITCH(cpu_wide),
	SWITCH(system_wide), SWITCH(sample_time), SWITCH(split_packets), SWITCH(samples),
	SWITCH(snapshots), SWITCH(aux_samples), SWITCH(overlap), SWITCH(truncated), SWITCH(pipe),
	SWITCH(compress), SWITCH(guest_sideband), SWITCH(abrupt), SWITCH(raw), SWITCH(sequence),
	NUMBER(branch_period), SWITCH(by_cycles), NUMBER(irq_ns), SWITCH(aligned),
	SWITCH(frequent_mtc), NUMBER(filter_start), NUMBER(filter_end),
};
/* clang-format on */

static char *spelling(const struct flag *flag)
{
	char *text = must_format("--%s", flag->member);

	for (char *at = strchr(text, '_'); at; at = strchr(at, '_'))
		*at = '-';
	return text;
}

static void print_help(void)
{
	puts("usage: ptsynth [--scenario NAME | --random SEED] [OPTION]... -o DIR\n"
	     "       ptsynth [OPTION]... -o DIR /RECORDED/PATH=LOG...\n"
	     "Writes DIR/NAME.data, an Intel PT capture, with its ground truth.\n\n"
	     "  --list, --list-scale  name the scenarios, and the peers that decode each\n"
	     "  --name NAME           of the files written\n"
	     "  --symfs DIR           where the programs are (DIR/symfs)\n"
	     "  --seed N              for all random choices\n\n"
	     "The other options set the members of struct synth_options in ptsynth.h:");
	for (size_t i = 0; i < LENGTH(flags); i++) {
		char *text = spelling(&flags[i]);

		printf("  %s%s\n", text, flags[i].takes_number ? " N" : "");
		free(text);
	}
}

static void print_scenarios(const struct synth_scenario *scenario)
{
	for (; scenario->name; scenario++)
		printf("%s\t%s\t%s\t%s\n", scenario->name, scenario->beyond_perf ? "-" : "perf",
		       scenario->beyond_libipt ? "-" : "libipt", scenario->about);
}

/* Steps from an option to its value. */
static const char *value(char ***argument)
{
	if (!(*argument)[1])
		errx(2, "%s needs a value", **argument);
	return *++*argument;
}

static unsigned number(char ***argument)
{
	const char *text = value(argument);
	char *end;
	unsigned long result = strtoul(text, &end, 0);

	if (*end || end == text || result > UINT_MAX)
		errx(2, "'%s' is not a number from 0 to %u", text, UINT_MAX);
	return result;
}

static void set_member(struct synth_options *options, char ***argument)
{
	for (size_t i = 0; i < LENGTH(flags); i++) {
		void *member = (char *)options + flags[i].offset;
		char *text = spelling(&flags[i]);
		bool matches = !strcmp(text, **argument);

		free(text);
		if (!matches)
			continue;
		if (flags[i].takes_number)
			*(unsigned *)member = number(argument);
		else
			*(bool *)member = true;
		return;
	}
	errx(2, "unknown option %s; try --help", **argument);
}

int main(int argc, char **argv)
{
	struct synth_options options = { 0 };
	const char *directory = NULL;
	char **argument = argv + 1;

	if (argc < 2 || !strcmp(*argument, "--help")) {
		print_help();
		return argc < 2 ? 2 : 0;
	}
	if (!strcmp(*argument, "--list") || !strcmp(*argument, "--list-scale")) {
		print_scenarios(strcmp(*argument, "--list") ? synth_scale_scenarios
							    : synth_scenarios);
		return 0;
	}
	for (; *argument && **argument == '-'; argument++) {
		bool is_first = argument == argv + 1;

		if (is_first && !strcmp(*argument, "--scenario"))
			options = synth_scenario_options(value(&argument));
		else if (is_first && !strcmp(*argument, "--random"))
			options = synth_random_options(number(&argument));
		else if (!strcmp(*argument, "-o"))
			directory = value(&argument);
		else if (!strcmp(*argument, "--name"))
			options.name = value(&argument);
		else if (!strcmp(*argument, "--symfs"))
			options.symfs = value(&argument);
		else if (!strcmp(*argument, "--seed"))
			options.seed = number(&argument);
		else
			set_member(&options, &argument);
	}
	if (!directory)
		errx(2, "-o DIR is missing; try --help");
	if (*argument)
		options.replays = (const char *const *)argument;
	struct synth_capture *capture = synth_generate(&options, directory);

	synth_write_truth(capture);
	synth_free(capture);
	return 0;
}
