/* Trace that is missing, zeroed or there twice. */
#include "base/error.h"
#include "support/pt_capture.h"

/* 40 bytes, in which the instruction at 19 runs once. Each has a time of its own. */
#define STRETCH(n) PT_PSB "19 0" #n "010000000000" PT_PSBEND "9901" PT_PGE(19) PT_PGD "5901 5902"
enum { SIZE = 40 };

static const char *zeros(int count)
{
	return formatted("%0*d", 2 * count, 0);
}

static void expect_runs(struct perf_writer *writer, const char *name, int times, const char *loss)
{
	perf_writer_close(writer);

	struct pt_outcome got =
		pt_expect_flow(name, formatted("%.*s", 3 * times, "19 19 19 19 19 19 "));

	cr_expect_eq(got.counted.status, !!loss, "%s: %s", name, got.counted.err);
	cr_expect_eq(got.listed.status, !!loss, "%s: %s", name, got.listed.err);
	if (loss)
		expect_contains(got.counted.err, loss);
}

Test(pt_splice, offsets_and_aux_records_show_what_is_missing)
{
	static const struct {
		const char *name;
		uint64_t offsets[2];
		struct {
			uint64_t offset, size, flags;
			unsigned cpu;
		} aux;
		const char *loss;
	} cases[] = {
		{ "all there", { 0, SIZE }, { .size = 80 }, NULL },
		{ "a later file of a recording", { 800, 840 }, { 800, .size = 80 }, NULL },
		{ "read before it was announced", { 0, SIZE }, { .size = SIZE }, NULL },
		{ "a gap", { 0, 140 }, { 0 }, "lacks 100 bytes" },
		{ "an announced gap counts once", { 0, 140 }, { .size = 180 }, "lacks 100 bytes" },
		{ "the start", { 64, 104 }, { .size = 144 }, "lacks 64 bytes" },
		{ "the end", { 0, SIZE }, { .size = 96 }, "lacks 16 bytes" },
		{ "all of another CPU", { 0, SIZE }, { .size = 48, .cpu = 1 }, "lacks 48 bytes" },
		{ "overwritten", { 0, SIZE }, { 0, 4096, PERF_AUX_FLAG_OVERWRITE, 0 }, NULL },
		{ "partial", { 0, SIZE }, { 0, 80, PERF_AUX_FLAG_PARTIAL, 0 }, "as having gaps" },
		{ "a step back", { 0, 0 }, { 0 }, "earlier offset 1 time" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct perf_writer *writer = pt_capture_open((struct pt_setup){ 0 });

		perf_writer_aux(writer, (struct perf_origin){ 7, 7, 2, .cpu = cases[i].aux.cpu },
				cases[i].aux.offset, cases[i].aux.size, cases[i].aux.flags);
		pt_capture_add(writer, cases[i].offsets[0], STRETCH(1));
		pt_capture_add(writer, cases[i].offsets[1], STRETCH(2));
		expect_runs(writer, cases[i].name, 2, cases[i].loss);
	}
}

Test(pt_splice, only_long_stretches_of_zeros_are_lost_trace)
{
	const struct {
		const char *name;
		bool snapshot;
		const char *records[3], *loss;
		int runs;
	} cases[] = {
		{ "the kernel's padding",
		  false,
		  { STRETCH(1), formatted("5903 %s" STRETCH(2), zeros(540)) },
		  NULL,
		  2 },
		{ "nothing is trusted before a PSB",
		  false,
		  { formatted(STRETCH(1) "%s" PT_PGE(19) PT_PGD STRETCH(2), zeros(1000)) },
		  "1,000 bytes",
		  2 },
		{ "twice, and to the end",
		  false,
		  { formatted(STRETCH(1) "%s" STRETCH(2) "%s", zeros(800), zeros(4096)),
		    STRETCH(3) },
		  "4,896 bytes",
		  3 },
		{ "a whole record", false, { STRETCH(1), zeros(128), STRETCH(2) }, "128 bytes", 2 },
		{ "the unused part of a snapshot",
		  true,
		  { formatted("%s" STRETCH(1), zeros(4096)),
		    formatted(STRETCH(2) "%s", zeros(4096)) },
		  NULL,
		  2 },
		{ "inside one",
		  true,
		  { formatted(STRETCH(1) "%s" STRETCH(2), zeros(4096)) },
		  "4,096 bytes",
		  2 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct perf_writer *writer =
			pt_capture_open((struct pt_setup){ .snapshot = cases[i].snapshot });
		uint64_t offset = 0;

		for (size_t n = 0; n < PDX_COUNT(cases[i].records) && cases[i].records[n]; n++)
			offset = pt_capture_add(writer, offset, cases[i].records[n]);
		expect_runs(writer, cases[i].name, cases[i].runs, cases[i].loss);
	}
}

Test(pt_splice, snapshots_count_each_stretch_once)
{
	static const struct {
		const char *name, *snapshots[4];
		int runs;
	} cases[] = {
		{ "over two",
		  { STRETCH(1) STRETCH(2), STRETCH(3), STRETCH(2) STRETCH(3) STRETCH(4) },
		  4 },
		{ "over three, with gaps between them",
		  { STRETCH(2), STRETCH(4), STRETCH(5),
		    STRETCH(1) STRETCH(2) STRETCH(3) STRETCH(4) STRETCH(5) STRETCH(6) },
		  6 },
		{ "over one without a PSB", { STRETCH(1), "5901 5902", STRETCH(1) STRETCH(2) }, 2 },
		{ "the same again", { STRETCH(1), STRETCH(1), STRETCH(1) }, 1 },
		{ "apart", { STRETCH(1), STRETCH(3), STRETCH(5) STRETCH(6) }, 4 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct perf_writer *writer = pt_capture_open((struct pt_setup){ .snapshot = true });

		for (size_t n = 0; n < PDX_COUNT(cases[i].snapshots) && cases[i].snapshots[n]; n++)
			pt_capture_add(writer, 0, cases[i].snapshots[n]);
		expect_runs(writer, cases[i].name, cases[i].runs, NULL);
	}
}
