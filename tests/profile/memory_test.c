/* The key memory and the metric latency. Data sources are as linux/perf_event.h lays them out. */
#include "base/error.h"
#include "support/perf_writer.h"
#include "support/run.h"

#define FLAGS(flags) ((uint64_t)(flags) << PERF_MEM_LVL_SHIFT)
#define NUMBER(number) ((uint64_t)(number) << PERF_MEM_LVLNUM_SHIFT)

Test(memory, levels_and_mean_latencies)
{
	static const uint64_t samples[][2] = {
		{ FLAGS(PERF_MEM_LVL_L1 | PERF_MEM_LVL_HIT), 4 },
		{ NUMBER(PERF_MEM_LVLNUM_L1), 7 },
		{ NUMBER(PERF_MEM_LVLNUM_L1), 0 },
		{ FLAGS(PERF_MEM_LVL_L3 | PERF_MEM_LVL_MISS) | NUMBER(PERF_MEM_LVLNUM_NA), 90 },
		{ FLAGS(PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_HIT), 200 },
		{ NUMBER(PERF_MEM_LVLNUM_RAM) | (uint64_t)1 << PERF_MEM_REMOTE_SHIFT, 400 },
		{ FLAGS(PERF_MEM_LVL_NA), 1 },
	};
	struct perf_writer *writer = perf_writer_open(write_scratch_text("perf.data", ""), NULL);
	struct perf_event_attr attr = perf_default_attr();

	attr.sample_type |= PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
	perf_writer_event(writer, "mem-loads", &attr);
	for (size_t i = 0; i < PDX_COUNT(samples); i++)
		perf_writer_sample(writer,
				   (struct perf_origin){ .pid = 7, .tid = 7, .time = 1 + i },
				   &(struct perf_sample){ .period = 1,
							  .data_source = samples[i][0],
							  .weight = samples[i][1] });
	perf_writer_close(writer);
	cr_expect_str_eq(
		run_ok("pdx mix --by memory --metrics latency,count --format csv $SCRATCH/perf.data | xargs"),
		"memory,latency,count remote,400,1 DRAM,200,1 L3 miss,90,1 L1,5.5,3 [unknown],1,1\n");
	expect_contains(run_ok("pdx analyze $SCRATCH/perf.data"), "Memory accesses");
}

Test(memory, other_captures_say_what_to_record)
{
	expect_contains(run("pdx mix --metrics latency test-data/samples/fractal.data").err,
			"perf mem record");
	expect_contains(run("pdx mix --by memory test-data/samples/fractal.data").err,
			"perf mem record");
}
