/* What can be told from the file alone. tests/web opens it in a browser. */
#include <jansson.h>

#include "base/error.h"
#include "base/text.h"
#include "support/elf_writer.h"
#include "support/perf_writer.h"
#include "support/run.h"
#include "support/small_run.h"

#define HTML "pdx analyze --format html "
#define FRACTAL "--symfs test-data/samples/symfs test-data/samples/fractal.data"
#define RIPPLE "--symfs test-data/pt/symfs test-data/pt/ripple.data"

static json_t *report;

static void release_report(void)
{
	json_decref(report);
}

TestSuite(html, .fini = release_report);

/* Sets `report` to the page's data, which ends where a browser would end it. */
static const char *make_page(const char *arguments)
{
	static const char opening[] = "<script id=\"data\" type=\"application/json\">";
	const char *page = run_ok(HTML "%s", arguments), *start = strstr(page, opening);
	json_error_t error;

	cr_assert_not_null(start);
	start += strlen(opening);
	release_report();
	report = json_loadb(start, (size_t)(strcasestr(start, "</script") - start), 0, &error);
	cr_assert_not_null(report, "%s", error.text);
	return page;
}

/* path is such as "timeline lanes 0 total". NULL if there is no such member. */
static json_t *member(const char *path)
{
	json_t *node = report;

	while (*path) {
		size_t length = strcspn(path, " ");

		node = json_is_array(node) ? json_array_get(node, strtoul(path, NULL, 10))
					   : json_object_getn(node, path, length);
		path += length + (path[length] == ' ');
	}
	return node;
}

static json_int_t number(const char *path)
{
	cr_assert(json_is_integer(member(path)), "%s", path);
	return json_integer_value(member(path));
}

static json_int_t count_in(const char *table)
{
	json_t *columns = member(formatted("profile tables %s columns", table));
	json_t *rows = member(formatted("profile tables %s rows", table));
	json_int_t sum = 0;

	for (size_t i = 0; i < json_array_size(columns); i++) {
		json_t *name = json_object_get(json_array_get(columns, i), "name");

		for (size_t row = 0; row < json_array_size(rows); row++)
			if (!strcmp(json_string_value(name), "count"))
				sum += json_integer_value(
					json_array_get(json_array_get(rows, row), i));
	}
	return sum;
}

static void expect_total(json_int_t total)
{
	static const char *const tables[] = { "functions", "mnemonic", "category", "isa",
					      "width",	   "level",    "simd",	   "code" };

	cr_expect_eq(number("profile count"), total);
	for (size_t i = 0; i < PDX_COUNT(tables); i++)
		cr_expect_eq(count_in(tables[i]), total, "%s", tables[i]);
	cr_expect_geq(json_array_size(member("flames")), 2);
	for (size_t i = 0; i < json_array_size(member("flames")); i++)
		if (!pdx_starts_with(json_string_value(member(formatted("flames %zu name", i))),
				     "Time o"))
			cr_expect_eq(number(formatted("flames %zu total", i)), total, "flame %zu",
				     i);
}

static json_int_t sum_of_field(int field, const char *path)
{
	return strtoll(run_ok("awk '{ s += $%d } END { printf \"%%d\", s }' %s", field, path), NULL,
		       10);
}

Test(html, every_table_adds_up_to_the_truth)
{
	make_page(FRACTAL);
	expect_total(sum_of_field(2, "test-data/samples/fractal.folded"));
	make_page("--symfs $SCRATCH test-data/samples/fractal.data");
	expect_total(sum_of_field(2, "test-data/samples/fractal.folded"));
	make_page(RIPPLE);
	expect_total(sum_of_field(7, "test-data/pt/ripple.counts.tsv"));
	run_ok("for m in time offcpu; do pdx export --metrics $m " RIPPLE " >$SCRATCH/$m; done");
	cr_expect_eq(number("flames 1 total"), sum_of_field(2, "$SCRATCH/time"));
	cr_expect_eq(number("flames 2 total"), sum_of_field(2, "$SCRATCH/offcpu"));
}

Test(html, any_input_and_filter)
{
	write_small_run("perf.data", (struct small_run){ .hot = 30, .cold = 10 });
	write_small_run("pipe.data", (struct small_run){ .hot = 30, .cold = 10, .pipe = true });
	make_page("--symfs $SCRATCH/symfs - < <(cat $SCRATCH/pipe.data)");
	expect_total(40);
	cr_expect_eq(number("timeline lanes 0 total"), 40);

	make_page("--symfs $SCRATCH/symfs $SCRATCH/perf.data --time 0.001010,0.001019");
	expect_total(10);
	cr_expect_eq(number("timeline lanes 0 total"), 10);

	run_ok("cd $SCRATCH && pdx batch --symfs symfs perf.data -o saved");
	expect_contains(make_page("$SCRATCH/saved/*.pdx"), "a saved profile holds no times");
	expect_total(40);

	make_page("--symfs $SCRATCH/symfs $SCRATCH/perf.data --comms nobody");
	cr_expect_null(member("profile"));
}

Test(html, the_timeline_follows_context_switches)
{
	const uint64_t ms = 1000000;
	struct perf_writer *w = perf_writer_open(scratch("perf.data"), NULL);
	struct perf_event_attr attr = perf_default_attr();
	struct perf_origin at = { .pid = 7, .tid = 7, .time = ms };

	attr.context_switch = 1;
	perf_writer_event(w, "cycles", &attr);
	perf_writer_comm(w, at, "worker", true);
	perf_writer_switch(w, at, 0);
	perf_writer_sample(w, at, &(struct perf_sample){ .ip = 0x1000, .period = 1 });
	at.time = 4 * ms;
	perf_writer_switch(w, at, PERF_RECORD_MISC_SWITCH_OUT);
	at.time = 7 * ms;
	perf_writer_switch(w, at, 0);
	at.time = 11 * ms;
	perf_writer_switch(w, at, PERF_RECORD_MISC_SWITCH_OUT);
	perf_writer_close(w);

	make_page("$SCRATCH/perf.data");
	cr_expect_eq(number("timeline lanes 0 total"), 7 * ms);
	cr_expect_eq(number("timeline lanes 0 bins 150"), 100);
	cr_expect_eq(number("timeline lanes 0 bins 450"), 0);
	cr_expect_eq(number("timeline lanes 0 bins 750"), 100);
}

/* Each function is one ret, with one sample from one of the threads, which share its name. */
static void write_crowd(const char *name, size_t functions, size_t threads)
{
	struct elf_symbol *symbols = calloc(functions, sizeof(*symbols));
	uint8_t *code = malloc(functions);
	struct perf_mmap map = { 0x401000, functions, ELF_CODE_PAGE, .path = "/opt/demo/app" };
	struct perf_writer *w = perf_writer_open(scratch("perf.data"), NULL);
	struct perf_origin at = { .pid = 7, .tid = 7, .time = 1000 };

	cr_assert(symbols && code);
	perf_writer_event(w, "cycles", NULL);
	perf_writer_comm(w, at, name, true);
	perf_writer_mmap(w, at, &map);
	for (size_t i = 0; i < functions; i++) {
		symbols[i] = (struct elf_symbol){ .name = formatted("%s%zu", name, i),
						  .address = map.start + i,
						  .size = 1 };
		code[i] = 0xc3;
		at.time += 1000;
		at.tid = 7 + (int)(i % threads);
		perf_writer_sample(w, at,
				   &(struct perf_sample){ .ip = map.start + i, .period = 1 });
	}
	perf_writer_close(w);
	elf_write(scratch("symfs/opt/demo/app"), &(struct elf_spec){ .code = code,
								     .code_size = functions,
								     .symbols = symbols,
								     .symbol_count = functions });
	free(symbols);
	free(code);
}

Test(html, names_stay_text)
{
	write_crowd("</script><!--<b>\033\xff", 3, 1);
	run_ok("cd $SCRATCH && mv perf.data '<b>.data'");

	const char *page = make_page("--symfs $SCRATCH/symfs $SCRATCH/*.data");

	expect_total(3);
	expect_contains(page, "/&lt;b&gt;.data · pdx</title>");
	expect_lacks(page, "<!--");
	expect_lacks(page, "\033");
	expect_lacks(page, "\xff");
	cr_expect_str_eq(json_string_value(member("timeline lanes 0 name")),
			 "</script><!--<b>\033\\xff");
}

Test(html, a_large_profile_is_cut_and_says_so)
{
	write_crowd(formatted("%0300d_", 0), 20000, 100);

	const char *page = make_page("--symfs $SCRATCH/symfs $SCRATCH/perf.data");
	size_t kept = json_array_size(member("profile tables functions rows"));

	cr_expect_lt(strlen(page), 5000000);
	cr_expect_eq(number("profile count"), 20000);
	cr_expect_eq(number("profile tables functions rowCount"), 20000);
	cr_expect_gt(kept, 1000);
	expect_contains(page, formatted("Functions: %zu,%03zu small entries of 20,000",
					(20000 - kept) / 1000, (20000 - kept) % 1000));
	expect_contains(page, "the 36 least busy of 100 threads");
}

Test(html, the_same_bytes_for_any_number_of_jobs)
{
	run_ok("cmp <(" HTML "-j1 " RIPPLE ") <(" HTML "-j4 " RIPPLE ")");
}
