#include <jansson.h>
#include <math.h>

#include "base/error.h"
#include "support/perf_writer.h"
#include "support/run.h"

#define RD "unc_m_cas_count.rd"
#define ELAPSED "\n 2.000000000 seconds time elapsed\n"
#define COMMA_ELAPSED "\n 2,000000000 seconds time elapsed\n"

/* 1,638,400 lines of 64 bytes are 100 MiB. */
static const char clean_log[] = "# started on Mon Mar  1 10:00:00 2021\n\n"
				" Performance counter stats for 'system wide':\n\n"
				"   1,638,400      " RD "   # 1.0 x\n"
				"       50.00 MiB  unc_m_cas_count.wr\n" ELAPSED;

/* The sum of a member over all intervals; NaN if it is null in one. */
static double total(const char *document, const char *member)
{
	json_t *root = json_loads(document, 0, NULL), *interval;
	double sum = 0;
	size_t i;

	json_array_foreach(json_object_get(root, "intervals"), i, interval)
	{
		const json_t *value = json_object_get(interval, member);

		sum += json_is_number(value) ? json_number_value(value) : NAN;
	}
	json_decref(root);
	return sum;
}

Test(bandwidth_stat, layouts_locales_and_events)
{
	static const struct {
		const char *name, *log, *member;
		double mib, seconds;
	} cases[] = {
		{ "German", "1.638.400 " RD COMMA_ELAPSED, "read_mib", 100, 2 },
		{ "German MiB", "1.200,50 MiB " RD COMMA_ELAPSED, "read_mib", 1200.5, 2 },
		{ "Indian", "16,38,400 " RD ELAPSED, "read_mib", 100, 2 },
		{ "Swiss", "1’638’400 " RD ELAPSED, "read_mib", 100, 2 },
		{ "French, pasted", "S0 2 819 200 " RD "\nS1 2 819\u202f200 " RD COMMA_ELAPSED,
		  "read_mib", 100, 2 },
		{ "three digits group", "1.000000000 16.384 " RD, "read_mib", 1, 1 },
		{ "two are decimals", "1.000000000 16,25 MiB " RD, "read_mib", 16.25, 1 },
		{ "repeats",
		  "16384 " RD " ( +- 1.00% )\n 3.0 +- 0.1 seconds time elapsed\n 9.0 seconds user",
		  "read_mib", 1, 3 },
		{ "summary",
		  "1.000000000 16384 " RD "\n1.500000000 16384 " RD "\n32768 " RD
		  "\n1.5001 seconds time elapsed",
		  "read_mib", 2, 1.5 },
		{ "appended", "16384 " RD ELAPSED "32768 " RD ELAPSED, "read_mib", 3, 4 },
		{ "unmerged",
		  "CPU0 16384 " RD " [uncore_imc_0]\nCPU0 16384 " RD " [uncore_imc_1]" ELAPSED,
		  "read_mib", 2, 2 },
		{ "bytes", "1048576 Bytes LLC_MISSES.MEM_WRITE" ELAPSED, "write_mib", 1, 2 },
		{ "halves",
		  "1.00 MiB uncore_imc_0/cas_count_read_sch0/\n2.00 MiB uncore_imc_0/cas_count_read_sch1/" ELAPSED,
		  "read_mib", 3, 2 },
		{ "numbered",
		  "16384 " RD "_imc_10.pch1\n16384 " RD "_2\n16384 " RD "_imc\n16384 " RD
		  "_2x" ELAPSED,
		  "read_mib", 3, 2 },
		{ "two families", "5.00 MiB uncore_imc/cas_count_read/\n81920 " RD ELAPSED,
		  "read_mib", 5, 2 },
		{ "beside combined",
		  "16384 umc_cas_cmd.rd\n49152 amd_umc_1/umc_cas_cmd.all/" ELAPSED, "read_mib", 1,
		  2 },
		{ "not scaled twice", "16384 dram_channel_data_controller_7 (50.00%)" ELAPSED,
		  "combined_mib", 1, 2 },
		{ "MCDRAM", "9.00 MiB unc_e_rpq_inserts\n1.00 MiB " RD ELAPSED, "read_mib", 1, 2 },
		{ "PMEM", "16384 unc_m_pmm_wpq_inserts" ELAPSED, "pmem_write_mib", 1, 2 },
		{ "CSV terms",
		  "16384,,uncore_imc_2/event=0x05,umask=0xf0/,9,100.00,,\n500000000,ns,duration_time,1,100.00,,",
		  "write_mib", 1, 0.5 },
		{ "CSV decimal comma",
		  " 0.250000000,S0,2,12,50,MiB," RD ",9,100,00,,\nsummary,S0,2,12,50,MiB," RD
		  ",9,100,00,,",
		  "read_mib", 12.5, 0.25 },
		{ "exponent", "2.5e-01,3.50,MiB," RD, "read_mib", 3.5, 0.25 },
		{ "threads end", "1.0,16384,," RD "\n1.0,a-5,1,,OCR_READ_DRAM\n3.0,16384,," RD,
		  "read_mib", 2, 3 },
		{ "CSV quoted", "\"0.25\";\"CPU1\";\"3.5\";\"MiB\";\"" RD "\"", "read_mib", 3.5,
		  0.25 },
		{ "JSON",
		  "{\"interval\" : 4.000000000, \"counter-value\" : \"7,500000\", \"unit\" : \"MiB\", \"event\" : \"" RD
		  "\", \"pcnt-running\" : 100,00}",
		  "read_mib", 7.5, 4 },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		const char *document = run_ok("pdx bandwidth --strict --format json %s",
					      write_scratch_text("log", cases[i].log));

		cr_expect_float_eq(total(document, cases[i].member), cases[i].mib, 1e-9, "%s",
				   cases[i].name);
		cr_expect_float_eq(total(document, "seconds"), cases[i].seconds, 1e-9, "%s",
				   cases[i].name);
	}
}

Test(bandwidth_stat, saving_and_pasting_change_nothing)
{
	static const char *const changes[] = {
		"cat",
		"sed 's/$/\\r/'",
		"tr '\\n' '\\r'",
		"(printf '\\357\\273\\277'; cat)",
		"sed G",
		"tr -s ' '",
		"sed 's/  */\\t/g'",
		"sed 's/^/> /'",
		"sed 's/ /\\xc2\\xa0/g'",
		"sed 's/50.00/\\x1b[31m&\\x1b[m/'",
		"iconv -t UTF-16",
		"iconv -t UTF-16BE",
		"iconv -t UTF-16LE",
		"iconv -t UTF-32",
		"(echo '$ perf stat -e unc_m_cas_count.rd ./a'; echo 0.500000000 1 lap; cat)",
	};

	write_scratch_text("log", clean_log);
	for (size_t i = 0; i < PDX_COUNT(changes); i++) {
		struct run result = run("%s <$SCRATCH/log | pdx bandwidth -", changes[i]);

		cr_expect_str_eq(result.out,
				 "\n    Time   Seconds      DramReadBW     DramWriteBW\n"
				 "10:00:00     2.000      50.0 MiB/s      25.0 MiB/s\n",
				 "%s", changes[i]);
		cr_expect_str_empty(result.err, "%s", changes[i]);
	}
	expect_contains(run_ok("pdx analyze $SCRATCH/log"), "50.0 MiB/s");
}

Test(bandwidth_stat, doubts_name_their_cause)
{
	static const struct {
		const char *log;
		int status;
		const char *message;
	} cases[] = {
		{ "10.290 " RD ELAPSED, 1, "line 1: '10.290' is ambiguous" },
		{ "12,50 MiB " RD ELAPSED, 1, "another locale" },
		{ "1,23,4 " RD ELAPSED, 1, "grouped unevenly" },
		{ "1.000000000 1.250 MiB " RD, 0, "no elapsed line shows the decimal mark" },
		{ "16384,," RD ",9,100.00,,", 1, "--duration" },
		{ "n/a,5,," RD ",9,100.00,,\n1.0,5,,unc_m_cas_count.wr", 0, "line 1: names " RD },
		{ "5 Joules " RD ELAPSED, 1, "'Joules'" },
		{ "5 cycles\n7 page-faults" ELAPSED, 1,
		  "Found: cycles, page-faults. Wanted: uncore_imc" },
		{ "5 uncore_imc/event=0x04,umask=0x03,edge=1/" ELAPSED, 1, "no memory events" },
		{ "<not counted> MiB " RD ELAPSED, 0, "<not counted>" },
		{ "5 " RD " (25.00%)" ELAPSED, 0, "multiplexed" },
		{ "5 " RD "\n5 " RD ELAPSED, 0, "listed twice" },
		{ "5 " RD "\n1e9 unc_m_cas_count.wr" ELAPSED, 0,
		  "line 2: names unc_m_cas_count.wr" },
		{ "1.000000000 CPU0 5 " RD "\n1.000000000 CPU1 5 " RD "\n2.000000000 CPU0 5 " RD, 0,
		  "cut short" },
		{ "57.000000000 5 " RD "\n58.000000000 5 " RD "\n59.000000000 5 " RD, 0,
		  "beginning was cut off" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct run result =
			run("pdx bandwidth %s", write_scratch_text("log", cases[i].log));

		cr_expect_eq(result.status, cases[i].status, "%s", cases[i].log);
		expect_contains(result.err, cases[i].message);
	}
}

Test(bandwidth_stat, threads_keep_their_names)
{
	static const char *const logs[] = {
		"a-1 2, \"b\" #-77  32,768  OCR_READ_DRAM",
		"a-1 2, \"b\" #-77,32768,,OCR_READ_DRAM,9,100.00,,",
		"{\"thread\" : \"a-1 2, \"b\" #-77\", \"counter-value\" : \"32768.000000\", \"event\" : \"OCR_READ_DRAM\"}",
	};

	for (size_t i = 0; i < PDX_COUNT(logs); i++)
		expect_contains(
			run_ok("pdx bandwidth --duration 2 %s", write_scratch_text("log", logs[i])),
			"77         a-1 2, \"b\" #      1.0 MiB/s           -");
}

Test(bandwidth_stat, names_survive_their_encoding)
{
	static const struct {
		const char *bytes, *name;
	} cases[] = {
		{ "printf 'é𝄞' | iconv -f UTF-8 -t UTF-16LE", "<é𝄞>" },
		{ "printf '\\x34\\xd8'; sleep 0.1; printf '\\x1e'; sleep 0.1; printf '\\xdd'",
		  "<𝄞>" },
		{ "printf '\\x1e\\xdd'", "<\ufffd>" },
		{ "printf '\\x34\\xd8'", "<\ufffd>" },
	};

	for (size_t i = 0; i < PDX_COUNT(cases); i++)
		expect_contains(
			run_ok("(printf '\\xff\\xfea\\0<\\0'; %s; echo '>-7 16384 OCR_READ_DRAM' | "
			       "iconv -t UTF-16LE) | pdx bandwidth --duration 1 -",
			       cases[i].bytes),
			cases[i].name);
	expect_contains(
		run_ok("printf 'caf\\xe9-7 16384 OCR_READ_DRAM' | pdx bandwidth --duration 1 -"),
		"caf\\xe9");
}

Test(bandwidth_stat, many_doubts_hide_no_loss)
{
	const char *document = run_ok("(seq -f '%%g.000000000 1.250 MiB " RD
				      "' 9; echo '1e9 unc_m_cas_count.wr') | "
				      "pdx bandwidth --format json -");

	expect_contains(document, "\"code\": \"more_stat_counts_ambiguous\"");
	expect_contains(document, "\"code\": \"stat_row_damaged\", \"severity\": \"loss\", "
				  "\"subject\": \"unc_m_cas_count.wr\"");
	expect_contains(document, "\"line\": 10");
}

Test(bandwidth_stat, a_stream_is_reported_before_it_ends)
{
	const char *out = run_ok(
		"cd $SCRATCH; (echo 1.000000000 16384 " RD "; for i in {1..600}; do "
		"grep -qs MiB out && echo 2.000000000 32768 " RD " && break; sleep 0.05; done) | "
		"pdx bandwidth - >out; cat out");

	expect_contains(out, "1.0 MiB/s\n   2.000     1.000       2.0 MiB/s\n");
}

Test(bandwidth_stat, recorded_totals_become_scaled_differences)
{
	enum { STAT = 76, STAT_ROUND = 77, SECOND = 1000000000 };
	struct perf_writer *w = perf_writer_open(scratch("stat.data"), NULL);
	uint64_t id = perf_writer_id(w, perf_writer_event(w, RD, NULL), 0);

	perf_writer_words(w, STAT, PERF_WORDS(id, 0, 16384, 100, 100), NULL);
	perf_writer_words(w, STAT_ROUND, PERF_WORDS(0, SECOND), NULL);
	perf_writer_words(w, STAT, PERF_WORDS(id, 0, 3 * 16384, 200, 150), NULL);
	perf_writer_words(w, STAT_ROUND, PERF_WORDS(0, 2 * SECOND), NULL);
	perf_writer_words(w, STAT, PERF_WORDS(id, 0, 3 * 16384, 200, 150), NULL);
	perf_writer_close(w);
	expect_contains(run_ok("cat $SCRATCH/stat.data | pdx bandwidth -"),
			"1.0 MiB/s\n   2.000     1.000       4.0 MiB/s  multiplexed (50%)\n");
}

Test(bandwidth_stat, run_times_that_a_spreadsheet_rewrote)
{
	static const char *const cases[][2] = {
		{ "\"500,100,000\",50.00", "counters_multiplexed" },
		{ "500100000.0,50.0", "counters_multiplexed" },
		{ "5.001E+08,50", "counters_multiplexed" },
		{ "500100000,50.00%", "counters_multiplexed" },
		{ "0,25%,500100000,50,00", "counters_multiplexed" },
		{ "500,100,000,50.00", "stat_run_time_unreadable" },
		{ "500100000,###", "stat_run_time_unreadable" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		write_scratch_text("log",
				   formatted("1.0,64.00,MiB,uncore_imc_0/cas_count_read/,%s,,\n",
					     cases[i][0]));
		expect_contains(run_ok("pdx bandwidth --format json $SCRATCH/log"), cases[i][1]);
	}
}
