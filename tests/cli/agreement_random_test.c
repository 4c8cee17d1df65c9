/*
 * On random captures and selections, every view has the same total, which is the true one, and the
 * parts of a split add up to the whole.
 *
 * PDX_TEST_SEEDS=FIRST-LAST tries those seeds. A failure gives its seed in the capture's name.
 */
#include <inttypes.h>
#include <stdio.h>

#include "cli/known_capture.h"
#include "support/run.h"

enum { SELECTIONS = 3, PARTS = 3 };

static const struct {
	const char *name, *option;
} keys[KEYS] = {
	{ "pid", "--pid" },	{ "tid", "--tid" },  { "cpu", "--cpu" },
	{ "comm", "--comms" },	{ "dso", "--dsos" }, { "symbol", "--symbols" },
	{ "event", "--event" }, { "caller", NULL },  { NULL, "--through" },
};

/* These reduce a view to its count and weight. CSV columns count from the end: keys hold commas. */
#define SUM(fields, lines, count, weight) \
	"awk -F'" fields "' '" lines " { c += " count "; w += " weight " } " \
	"END { printf \"%.0f %.0f\", c, w }'"
#define SUM_CSV(count, weight) SUM(",", "NR > 1", "$(NF - " #count ")", "$(NF - " #weight ")")
#define SUM_PERIODS(lines) SUM("\"period\":", lines, "1", "$2")
#define SUM_TOTALS SUM(":", "/^  \"(total|weight)\"/", "/total/ * $2", "/weight/ * $2")

enum { TAKES_KEYS = 1, NO_WEIGHT = 2, TWO_INPUTS = 4, SAVED = 8, SAMPLES = 16, TRACE = 32 };

static const struct view {
	const char *command, *sum;
	unsigned traits;
} views[] = {
	{ "mix -j1 --format csv", SUM_CSV(2, 1), TAKES_KEYS },
	{ "mix -j2 --format csv", SUM_CSV(2, 1), TAKES_KEYS },
	{ "mix --children --format csv", SUM_CSV(2, 1), 0 },
	{ "mix --format csv", SUM_CSV(2, 1), TAKES_KEYS | SAVED },
	{ "lines --format csv", SUM_CSV(2, 1), 0 },
	{ "export --format folded", SUM(" ", "", "$NF", "0"), NO_WEIGHT },
	{ "calls --top 0 --format csv", SUM_CSV(2, 1), 0 },
	{ "calls --bottom-up --min-share 0 --format csv", SUM_CSV(2, 1), 0 },
	{ "analyze --format json", SUM_TOTALS, 0 },
	{ "diff --format csv", SUM_CSV(8, 6), TAKES_KEYS | TWO_INPUTS },
	{ "diff --format csv", SUM_CSV(7, 5), TWO_INPUTS },
	{ "events --format jsonl", SUM_PERIODS("/\"kind\":\"sample\"/"), SAMPLES },
	{ "pt --insn-trace --format jsonl", SUM_PERIODS("/\"event\":\"instructions/"), TRACE },
};

struct trial {
	const struct known_capture *capture;
	struct dice *dice;
	struct selection selection;
	const char *options; /* the same selection, for pdx */
	bool has_time, has_where, has_stacks;
	unsigned keys_used; /* by options, which cannot be repeated */
};

static const char *random_value(const struct trial *trial, enum key key)
{
	const struct known_capture *capture = trial->capture;
	size_t list = capture->traced && key == CPU;
	size_t index = roll(trial->dice, 0, capture->facts[list].count - 1);
	const char *value = capture->facts[list].items[index].values[key];

	return !value || ((key == DSO || key == SYMBOL) && one_in(trial->dice, 4)) ? UNKNOWN
										   : value;
}

static bool can_select(const struct trial *trial, enum key key)
{
	return !(trial->keys_used & 1U << key) &&
	       (key != CPU || strcmp(random_value(trial, CPU), UNKNOWN) != 0);
}

static void select_values(struct trial *trial, enum key key, const char *list)
{
	const char *slash = memrchr(list, '/', strcspn(list, ","));
	bool by_base_name = slash && one_in(trial->dice, 2);

	trial->selection.conditions[trial->selection.count++] =
		(struct condition){ key, .list = list };
	trial->options = formatted("%s %s '%s'", trial->options, keys[key].option,
				   by_base_name ? slash + 1 : list);
	trial->keys_used |= 1U << key;
}

static void select_where(struct trial *trial, enum key key)
{
	char *glob = (char *)formatted("%s", random_value(trial, key));
	size_t length = strlen(glob);

	if (strcmp(glob, UNKNOWN) != 0) {
		for (char *bracket; (bracket = strpbrk(glob, "[]"));)
			*bracket = '?';
		if (one_in(trial->dice, 2))
			stpcpy(glob + roll(trial->dice, length / 2, length - 1), "*");
	}
	trial->selection.conditions[trial->selection.count++] =
		(struct condition){ key, .glob = glob };
	trial->options = formatted("%s --where '%s=%s'", trial->options, keys[key].name, glob);
	trial->has_where = true;
}

static const char *seconds(uint64_t time)
{
	return formatted("%" PRIu64 ".%09" PRIu64, time / 1000000000, time % 1000000000);
}

static void select_times(struct trial *trial, uint64_t from, uint64_t to)
{
	trial->selection.from = from;
	trial->selection.to = to;
	trial->options = formatted("%s --time %s,%s", trial->options, seconds(from), seconds(to));
	trial->has_time = true;
}

static void select_percentages(struct trial *trial, uint64_t from, uint64_t to)
{
	uint64_t first = trial->capture->first_time, span = trial->capture->last_time - first;

	trial->selection.from = from ? first + span * from / 100 : 0;
	trial->selection.to = to < 100 ? first + span * to / 100 : from ? UINT64_MAX : 0;
	trial->selection.rounded = true;
	trial->options =
		formatted("%s --time %" PRIu64 "%%-%" PRIu64 "%%", trial->options, from, to);
	trial->has_time = true;
}

/* That of a sample, since an edge must fall on one to be tested. */
static uint64_t random_time(const struct trial *trial)
{
	const struct known_capture *capture = trial->capture;

	if (capture->traced)
		return roll(trial->dice, capture->first_time, capture->last_time);
	return capture->facts[0].items[roll(trial->dice, 0, capture->facts[0].count - 1)].time;
}

static void select_at_random(struct trial *trial)
{
	struct dice *dice = trial->dice;

	for (enum key key = PID; key < EVENT; key++) {
		if (!one_in(dice, 4) || !can_select(trial, key))
			continue;

		const char *list = random_value(trial, key);

		if (one_in(dice, 2))
			list = formatted("%s,%s", list, random_value(trial, key));
		select_values(trial, key, list);
	}
	if (!trial->capture->timed || one_in(dice, 2))
		return;

	uint64_t one = random_time(trial), other = random_time(trial);
	uint64_t from = one_in(dice, 2) ? 0 : roll(dice, 1, 49);

	if (one_in(dice, 2))
		select_times(trial, PDX_MIN(one, other), PDX_MAX(one, other));
	else
		select_percentages(trial, from, one_in(dice, 2) ? 100 : roll(dice, 50, 99));
}

static bool applies(const struct view *view, const struct trial *trial)
{
	return !(view->traits & (trial->capture->traced ? SAMPLES : TRACE)) &&
	       !(view->traits & (SAMPLES | TRACE) && trial->has_where) &&
	       !(view->traits & SAVED && (trial->has_time || trial->has_stacks));
}

static const char *command_for(const struct view *view, const struct trial *trial)
{
	static const char *const groupings[] = {
		"mnemonic", "symbol",	   "comm,dso", "pid,tid,cpu",	  "dso,address",
		"buildid",  "file,inline", "insn",     "isa,width,level", "symbol,caller",
	};
	const struct known_capture *capture = trial->capture;
	const char *by =
		groupings[roll(trial->dice, 0, LENGTH(groupings) - (view->traits & SAVED ? 2 : 1))];

	return formatted("pdx %s%s %s%s %s", view->command,
			 view->traits & TAKES_KEYS ? formatted(" --by %s", by) : "",
			 capture->options, trial->options,
			 view->traits & SAVED ? formatted("%s.saved/*.pdx", capture->path)
			 : view->traits & TWO_INPUTS
				 ? formatted("%s %s", capture->path, capture->path)
				 : capture->path);
}

static void expect_total(struct total got, struct total expected, const char *what,
			 const char *whose)
{
	cr_expect(got.count == expected.count && got.weight == expected.weight,
		  "%s\ngives count %" PRIu64 " and weight %" PRIu64 ", not %" PRIu64 " and %" PRIu64
		  " as %s",
		  what, got.count, got.weight, expected.count, expected.weight, whose);
}

static struct total check_views(const struct trial *trial)
{
	struct total expected;
	const char *whose =
		true_total(trial->capture, &trial->selection, &expected) ? "the truth" : NULL;

	for (const struct view *view = views; view < views + LENGTH(views); view++) {
		if (!applies(view, trial))
			continue;

		const char *command = command_for(view, trial);
		struct total got = measure(formatted("%s | %s", command, view->sum));

		if (!whose) {
			expected = got;
			whose = command;
		}
		got.weight = view->traits & NO_WEIGHT ? expected.weight : got.weight;
		expect_total(got, expected, command, whose);
	}
	return expected;
}

/* Each part is measured by a view of its own. */
static void check_parts(const struct trial *parts, size_t count, struct total whole)
{
	struct total sum = { 0 }, truth;
	const char *commands = "the sum of";

	for (const struct trial *part = parts; part < parts + count; part++) {
		const struct view *view;

		do
			view = &views[roll(part->dice, 0, LENGTH(views) - 1)];
		while (!applies(view, part) || view->traits & NO_WEIGHT);

		const char *command = command_for(view, part);
		struct total got = measure(formatted("%s | %s", command, view->sum));

		if (true_total(part->capture, &part->selection, &truth))
			expect_total(got, truth, command, "the truth");
		sum.count += got.count;
		sum.weight += got.weight;
		commands = formatted("%s\n%s", commands, command);
	}
	expect_total(sum, whole, commands, "the whole");
}

static void split_by_time(const struct trial *trial, struct total whole)
{
	struct trial parts[PARTS] = { *trial, *trial, *trial };
	uint64_t one = random_time(trial), other = random_time(trial);
	uint64_t times[] = { 0, PDX_MIN(one, other), PDX_MAX(one, other) + 1, 2 * one };
	uint64_t percentages[] = { 0, 1 + one % 49, 50 + other % 50, 100 };
	bool in_seconds = one_in(trial->dice, 2);

	for (size_t i = 0; i < PARTS; i++)
		if (in_seconds)
			select_times(&parts[i], times[i] + 1, times[i + 1]);
		else
			select_percentages(&parts[i], percentages[i], percentages[i + 1]);
	check_parts(parts, PARTS, whole);
}

/* Deals the values that pdx lists for the key out to the parts. */
static void split_by_key(const struct trial *trial, enum key key, struct total whole)
{
	char *rows = (char *)run_ok("pdx mix --by %s --format csv %s%s %s | sed 1d | cut -d, -f1",
				    keys[key].name, trial->capture->options, trial->options,
				    trial->capture->path);
	struct trial parts[PARTS] = { *trial, *trial, *trial };
	const char *lists[PARTS] = { 0 };
	size_t count = 0;

	for (const char *value; (value = strsep(&rows, "\n")) && *value; count++) {
		const char **list = &lists[count % PARTS];

		*list = *list ? formatted("%s,%s", *list, value) : value;
	}
	for (size_t i = 0; i < PARTS && lists[i]; i++)
		select_values(&parts[i], key, lists[i]);
	check_parts(parts, PDX_MIN(count, PARTS), whole);
}

static void check_capture(struct known_capture capture, uint64_t seed, bool where)
{
	struct dice dice = { seed << 1 | where };

	run_ok("pdx batch %s -o %s.saved %s", capture.options, capture.path, capture.path);
	for (size_t i = 0; i < (where ? 1 : SELECTIONS); i++) {
		struct trial trial = { &capture, &dice, .options = "" };

		if (capture.event_count > 1)
			select_values(&trial, EVENT, random_value(&trial, EVENT));
		if (!where || one_in(&dice, 2))
			select_at_random(&trial);
		for (uint64_t terms = where ? roll(&dice, 1, 3) : 0; terms--;)
			select_where(&trial, (enum key)roll(&dice, PID, SYMBOL));

		struct total whole = check_views(&trial);
		enum key key = (enum key)((seed * SELECTIONS + i) % EVENT);

		if (capture.timed && !trial.has_time)
			split_by_time(&trial, whole);
		if (can_select(&trial, key))
			split_by_key(&trial, key, whole);
	}
	known_capture_fini(&capture);
}

static struct known_capture random_trace(uint64_t seed)
{
	struct synth_options options = synth_random_options(seed);

	options.instructions /= 4;
	options.samples = options.cpus && seed % 2;
	/* The truth is not sure of the comm of the kernel's instructions near an exec. */
	options.kernel = options.cpus && !options.exec && seed % 3 == 0;
	return known_trace(&options);
}

enum end { FIRST, LAST };

static uint64_t seed_at(enum end end)
{
	const char *seeds = getenv("PDX_TEST_SEEDS");
	const char *dash = seeds ? strchr(seeds, '-') : NULL;

	if (!seeds)
		return end == FIRST ? 1 : 3;
	return strtoull(end == LAST && dash ? dash + 1 : seeds, NULL, 10);
}

Test(agreement, on_random_samples)
{
	for (uint64_t seed = seed_at(FIRST); seed <= seed_at(LAST); seed++)
		check_capture(known_samples(seed), seed, false);
}

Test(agreement, on_random_traces)
{
	for (uint64_t seed = seed_at(FIRST); seed <= seed_at(LAST); seed++)
		check_capture(random_trace(seed), seed, false);
}

Test(agreement, where_on_random_samples)
{
	for (uint64_t seed = seed_at(FIRST); seed <= seed_at(LAST); seed++)
		check_capture(known_samples(seed), seed, true);
}

Test(agreement, where_on_random_traces)
{
	for (uint64_t seed = seed_at(FIRST); seed <= seed_at(LAST); seed++)
		check_capture(random_trace(seed), seed, true);
}

/* A name that the capture's stacks hold. The truth of a trace lacks those of some code. */
static const char *random_function(const struct trial *trial)
{
	const char *name = UNKNOWN;

	for (int tries = 20; tries-- && strcmp(name, UNKNOWN) == 0;)
		name = random_value(trial, SYMBOL);
	return name;
}

static void select_callers(struct trial *trial, const char *glob)
{
	trial->selection.conditions[trial->selection.count++] =
		(struct condition){ CALLER, .glob = glob };
	trial->options = formatted("%s --where 'caller=%s'", trial->options, glob);
}

static void check_callers(struct known_capture capture, uint64_t seed)
{
	struct dice dice = { seed };
	struct trial trial = { &capture, &dice, .options = "", .has_where = true,
			       .has_stacks = true };

	if (capture.event_count > 1)
		select_values(&trial, EVENT, random_value(&trial, EVENT));
	if (seed % 3 == 0)
		select_at_random(&trial);
	for (uint64_t terms = seed % 4 ? 1 : 2; terms--;)
		select_values(&trial, THROUGH, random_function(&trial));

	struct total whole = check_views(&trial);
	struct trial parts[] = { trial, trial };
	const char *caller = random_function(&trial);

	select_callers(&parts[0], formatted("@(%s)", caller));
	select_callers(&parts[1], formatted("!(%s)", caller));
	check_parts(parts, LENGTH(parts), whole);
	check_views(&parts[1]);
	known_capture_fini(&capture);
}

Test(agreement, callers_on_random_samples)
{
	for (uint64_t seed = seed_at(FIRST); seed <= seed_at(LAST); seed++)
		check_callers(known_samples(seed), seed);
}

Test(agreement, callers_on_random_traces)
{
	for (uint64_t seed = seed_at(FIRST); seed <= seed_at(LAST); seed++)
		check_callers(random_trace(seed), seed);
}

static void check_metric(struct selection selection, const struct known_capture *capture,
			 const char *event, uint64_t weight, const char *command)
{
	struct total truth;

	selection.conditions[selection.count++] = (struct condition){ EVENT, .list = event };
	if (true_total(capture, &selection, &truth))
		cr_expect_eq(weight, truth.weight, "%s\ngives %s %" PRIu64 ", not %" PRIu64,
			     command, event, weight, truth.weight);
}

Test(agreement, events_side_by_side)
{
	for (uint64_t seed = seed_at(FIRST); seed <= seed_at(LAST); seed++) {
		/* These seeds give all three events. */
		PDX_CLEANUP(known_capture_fini)
		struct known_capture capture = known_samples(3 * seed + 2);
		struct dice dice = { seed };
		struct trial trial = { &capture, &dice, .options = "" };
		enum key key = (enum key)roll(&dice, PID, SYMBOL);
		const char *events[] = { "cache-misses:u", seed % 2 ? "cycles" : "instructions" };
		const char *metrics = formatted("cache-misses,%s", events[1]);
		uint64_t sums[LENGTH(events)] = { 0 };

		select_at_random(&trial);

		const char *command = formatted("pdx mix --by %s --metrics %s --format csv %s%s %s",
						keys[key].name, metrics, capture.options,
						trial.options, capture.path);
		char *rows = (char *)run_ok("%s", command);

		cr_assert_str_eq(strsep(&rows, "\n"), formatted("%s,%s", keys[key].name, metrics),
				 "%s", command);
		for (char *row; (row = strsep(&rows, "\n")) && *row;) {
			struct selection of_row = trial.selection;
			const char *value = strsep(&row, ",");

			of_row.conditions[of_row.count++] =
				(struct condition){ key, .list = value };
			for (size_t i = 0; i < LENGTH(events); i++) {
				uint64_t weight = strtoull(row + !!i, &row, 10);

				check_metric(of_row, &capture, events[i], weight,
					     formatted("%s\nin the row %s", command, value));
				sums[i] += weight;
			}
		}
		for (size_t i = 0; i < LENGTH(events); i++)
			check_metric(trial.selection, &capture, events[i], sums[i], command);
	}
}
