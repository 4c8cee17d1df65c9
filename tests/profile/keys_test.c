/* The keys function, outer_file and outer_line. */
#include "base/error.h"
#include "support/elf_writer.h"
#include "support/perf_writer.h"
#include "support/run.h"

/* Each function is one byte. The nth of them all gets n samples. */
static void write_programs(void)
{
	static const uint8_t code[] = { 0xc3, 0xc3, 0xc3, 0xc3, 0xc3 };
	static const struct {
		const char *path, *build_id, *names[sizeof(code) + 1];
	} programs[] = {
		{ "/opt/demo/app", "aa112233", { "_Z3addi", "_Z3addd", "step", "step", "init" } },
		{ "/opt/demo/tool", "bb112233", { "init", "main" } },
		{ "/opt/other/tool", "cc112233", { "only", "main" } },
	};
	struct perf_writer *writer = perf_writer_open(scratch("perf.data"), NULL);
	unsigned samples = 0;

	perf_writer_event(writer, "cycles", NULL);
	for (int i = 0; i < (int)PDX_COUNT(programs); i++) {
		struct perf_origin at = { .pid = 7 + i, .tid = 7 + i, .time = 1000 };
		struct elf_symbol symbols[sizeof(code)];
		size_t count = 0;

		perf_writer_mmap(writer, at,
				 &(struct perf_mmap){ 0x401000, 0x1000, ELF_CODE_PAGE,
						      programs[i].path,
						      .build_id = programs[i].build_id });
		for (at.time++; programs[i].names[count]; count++) {
			symbols[count] = (struct elf_symbol){ programs[i].names[count],
							      0x401000 + count, 1, .local = true };
			for (unsigned left = ++samples; left; left--)
				perf_writer_sample(writer, at,
						   &(struct perf_sample){ .ip = 0x401000 + count,
									  .period = 1 });
		}
		elf_write(scratch(formatted("symfs%s", programs[i].path)),
			  &(struct elf_spec){ code, sizeof(code), .symbols = symbols,
					      .symbol_count = count,
					      .build_id = programs[i].build_id });
	}
	perf_writer_close(writer);
}

Test(keys, function_keeps_namesakes_apart)
{
	static const char *const inputs[] = { "perf.data --symfs symfs", "out/*.pdx" };

	write_programs();
	run_ok("cd $SCRATCH && pdx batch perf.data --symfs symfs -o out");
	for (size_t i = 0; i < PDX_COUNT(inputs); i++)
		cr_expect_str_eq(
			run_ok("cd $SCRATCH && pdx mix %s --by function --metrics count --format csv",
			       inputs[i]),
			"function,count\n"
			"main (/opt/other/tool+0x401001),9\n"
			"only,8\n"
			"main (/opt/demo/tool+0x401001),7\n"
			"init (tool+0x401000),6\n"
			"init (app+0x401004),5\n"
			"step (app+0x401003),4\n"
			"step (app+0x401002),3\n"
			"add(double),2\n"
			"add(int),1\n");
}

Test(keys, the_outer_position_is_the_last_that_addr2line_gives)
{
	cr_expect_str_eq(
		run_ok("pdx mix --symfs test-data/pt/symfs test-data/pt/ripple.data --format csv "
		       "--by address,outer_file,outer_line | awk -F, 'NR > 1 { print $1, $2 \":\" $3 }' | sort"),
		run_ok("tail -n +2 test-data/profile/version-1.tsv | cut -f1 | "
		       "addr2line -a -i -e test-data/pt/symfs/opt/demo/ripple | "
		       "awk 'sub(/^0x0*/, \"0x\") { at = $1; next } { last[at] = $1 } "
		       "END { for (at in last) print at, last[at] }' | sort"));
}
