#include "support/marks.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "support/run.h"

enum { LOAD_ADDRESS = 0x400000 };

uint64_t mark_address(const char *program, const char *name)
{
	return strtoull(
		run_ok("objcopy --dump-section .mark_%s=$SCRATCH/mark '%s' $SCRATCH/copy && "
		       "od -An -tx8 $SCRATCH/mark",
		       name, program),
		NULL, 16);
}

void marks_map(struct perf_writer *writer, const char *program)
{
	struct perf_origin origin = { .pid = MARKED_PID, .tid = MARKED_PID, .time = 1 };
	struct stat status;

	cr_assert_eq(stat(program, &status), 0, "%s", program);
	perf_writer_comm(writer, origin, "game", true);
	perf_writer_mmap(writer, origin,
			 &(struct perf_mmap){ .start = LOAD_ADDRESS,
					      .size = 0x100000,
					      .path = program,
					      .inode = status.st_ino,
					      .major = major(status.st_dev),
					      .minor = minor(status.st_dev) });
}

void marks_capture(const char *capture, const char *program, const char *names)
{
	struct perf_writer *writer = perf_writer_open(capture, NULL);
	struct perf_origin origin = { .pid = MARKED_PID, .tid = MARKED_PID, .time = 1000 };

	perf_writer_event(writer, "cycles", NULL);
	marks_map(writer, program);
	while (*names) {
		int length = (int)strcspn(names, " ");
		uint64_t address = mark_address(program, formatted("%.*s", length, names));

		perf_writer_sample(writer, origin,
				   &(struct perf_sample){ .ip = address, .period = 1 });
		names += length + (names[length] == ' ');
	}
	perf_writer_close(writer);
}
