#include "support/small_run.h"

#include "support/elf_writer.h"
#include "support/perf_writer.h"
#include "support/run.h"

static void write_program(const struct perf_mmap *map, const struct small_run *run)
{
	static const uint8_t code[] = { 0x0f, 0x58, 0xc1, 0xc3 };
	const struct elf_symbol symbols[] = {
		{ .name = run->hot_name ? run->hot_name : "hot", .address = map->start, .size = 3 },
		{ .name = run->cold_name ? run->cold_name : "cold",
		  .address = map->start + 3,
		  .size = 1 },
	};

	elf_write(scratch(formatted("symfs%s", map->path)),
		  &(struct elf_spec){ .code = code,
				      .code_size = sizeof(code),
				      .address = map->start,
				      .symbols = symbols,
				      .symbol_count = 2,
				      .build_id = map->build_id });
}

const char *write_small_run(const char *name, struct small_run run)
{
	const char *path = write_scratch_text(name, "");
	struct perf_writer *writer =
		perf_writer_open(path, &(struct perf_writer_options){ .pipe = run.pipe });
	struct perf_origin at = { .pid = 7, .tid = 7, .time = 1000 };
	struct perf_mmap map = {
		.start = run.rebuilt ? 0x405000 : 0x401000,
		.size = 0x1000,
		.file_offset = ELF_CODE_PAGE,
		.path = run.rebuilt ? "/opt/demo/new/app" : "/opt/demo/app",
		.build_id = run.rebuilt ? SMALL_RUN_REBUILT_ID : SMALL_RUN_BUILD_ID,
	};

	write_program(&map, &run);
	perf_writer_event(writer, run.event ? run.event : "cycles", NULL);
	perf_writer_comm(writer, at, "app", true);
	perf_writer_mmap(writer, at, &map);
	for (unsigned i = 0; i < run.hot + run.cold; i++) {
		at.time = 1000000 + 1000 * (uint64_t)i;
		perf_writer_sample(
			writer, at,
			&(struct perf_sample){ .ip = map.start + (i < run.hot ? 0 : 3),
					       .period = run.period ? run.period : 1000 });
	}
	perf_writer_close(writer);
	return path;
}
