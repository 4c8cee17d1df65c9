/* The ELF files are described as perf would have: by the records of a small pipe-mode capture. */
#include "recording/bare.h"

#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/bits.h"
#include "base/number.h"
#include "base/out.h"
#include "image/elf/file.h"
#include "pt/packet/packet.h"

/* Any thread will do. A listing shows none for a trace without an event. */
enum { THREAD = 1, PAGE = 4096 };

struct mmap2 {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, file_offset;
	uint32_t device_major, device_minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
};

static void write_header(struct pdx_out *out)
{
	struct {
		char magic[8];
		uint64_t size;
		struct perf_event_header header;
		struct perf_event_attr attr;
	} start = { .size = 16,
		    .header = { PDX_RECORD_ATTR, 0, sizeof(start.header) + sizeof(start.attr) },
		    .attr = { .type = PERF_TYPE_SOFTWARE,
			      .size = sizeof(start.attr),
			      .config = PERF_COUNT_SW_DUMMY } };

	memcpy(start.magic, "PERFILE2", sizeof(start.magic));
	pdx_out_bytes(out, &start, sizeof(start));
}

static void write_mappings(struct pdx_out *out, const struct pdx_elf *elf, const char *path,
			   uint64_t bias)
{
	size_t length = strlen(path), padding = 8 - length % 8;

	pdx_vec_each (segment, &elf->segments) {
		struct mmap2 record = {
			.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
				    (uint16_t)(sizeof(record) + length + padding) },
			.pid = THREAD,
			.tid = THREAD,
			.start = segment->address + bias,
			.size = segment->size,
			.file_offset = segment->offset,
			.inode = elf->file.status.st_ino,
			.protection = PROT_READ | PROT_EXEC,
			.flags = MAP_PRIVATE,
		};

		if (!segment->executable)
			continue;
		pdx_out_bytes(out, &record, sizeof(record));
		pdx_out_string(out, path);
		pdx_out_repeat(out, '\0', padding);
	}
}

/* The length of FILE in FILE[:BASE]. A file's own name may hold a colon. */
static size_t split(const char *elf, uint64_t *base)
{
	const char *colon = strrchr(elf, ':');

	return colon && pdx_parse_number(colon + 1, base) ? (size_t)(colon - elf) : strlen(elf);
}

char *pdx_bare_elf_path(const char *elf)
{
	uint64_t base;

	return strndup(elf, split(elf, &base));
}

static enum pdx_status describe_file(struct pdx_out *out, const char *path, const uint64_t *base,
				     struct pdx_error *err)
{
	char whole_path[PATH_MAX];
	uint64_t lowest = UINT64_MAX;
	struct pdx_elf *elf;

	PDX_TRY(pdx_error_in_file(pdx_elf_open(&elf, path, err), path, err));

	enum pdx_status status = PDX_OK;

	pdx_vec_each (segment, &elf->segments)
		lowest = PDX_MIN(lowest, segment->address / PAGE * PAGE);
	if (!elf->has_code || !pdx_bits_are_x86(pdx_elf_bits(elf)))
		status = pdx_fail(err, PDX_UNSUPPORTED, "holds no x86 code");
	else if (*path != '/' && !realpath(path, whole_path))
		status = pdx_fail_errno(err, path, "resolve");
	else
		write_mappings(out, elf, *path == '/' ? path : whole_path,
			       base ? *base - lowest : 0);
	pdx_elf_close(elf);
	return pdx_error_in_file(status, path, err);
}

static enum pdx_status describe(int fd, struct pdx_names elves, struct pdx_error *err)
{
	struct pdx_out out = pdx_out_to_fd(fd, "a scratch file");
	enum pdx_status status = PDX_OK;

	write_header(&out);
	for (size_t i = 0; i < elves.count && status == PDX_OK; i++) {
		uint64_t base = 0;
		size_t length = split(elves.items[i], &base);
		char *path = strndup(elves.items[i], length);

		status =
			path ? describe_file(&out, path, elves.items[i][length] ? &base : NULL, err)
			     : pdx_fail_memory(err);
		free(path);
	}
	if (status == PDX_OK)
		status = pdx_out_flush(&out, err);
	pdx_out_fini(&out);
	return status;
}

static enum pdx_status join_layers(struct pdx_recording *rec, int fd, struct pdx_images *images,
				   struct pdx_error *err)
{
	PDX_TRY(pdx_file_map_fd(&rec->stream, fd, rec->path, err));
	/* Under the trace's name, a file newer than the trace would pass for a changed one. */
	PDX_TRY(pdx_capture_open_bytes(&rec->capture, rec->stream.bytes, rec->stream.size, "",
				       rec->diags, err));
	PDX_TRY(pdx_machine_new(&rec->machine, rec->capture, false, rec->diags, err));
	PDX_TRY(pdx_resolver_new(&rec->resolver, images, rec->capture, rec->machine, NULL, err));
	return pdx_recording_read(rec, NULL, NULL, err);
}

static enum pdx_status fill(struct pdx_recording *rec, const struct pdx_file *trace,
			    struct pdx_names elves, struct pdx_images *images,
			    struct pdx_error *err)
{
	int fd;

	if (!pdx_pt_find_psb(trace->bytes, trace->size))
		return pdx_fail(err, PDX_MALFORMED,
				"holds no PSB packet, so it is no Intel PT trace");
	if (memcmp(trace->bytes, "PERFILE2", 8) == 0)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"is a perf.data file, not a bare trace; give it without --raw");
	PDX_TRY(pdx_scratch_file(&fd, err));

	enum pdx_status status = describe(fd, elves, err);

	if (status == PDX_OK)
		status = join_layers(rec, fd, images, err);
	close(fd);
	PDX_TRY(status);
	pdx_pt_trace_fini(&rec->trace);
	PDX_TRY(pdx_pt_trace_from_bytes(&rec->trace, trace->bytes, trace->size, err));
	rec->trace.streams.items[0].tid = THREAD;
	rec->trace.config.guest_is_host = elves.count > 0;
	return PDX_OK;
}

enum pdx_status pdx_recording_open_bare(struct pdx_recording **recording,
					const struct pdx_file *trace, const char *name,
					struct pdx_names elves, struct pdx_images *images,
					struct pdx_diagnostics *diags, struct pdx_error *err)
{
	struct pdx_recording *rec = calloc(1, sizeof(*rec));

	*recording = NULL;
	if (!rec)
		return pdx_fail_memory(err);
	rec->name = rec->path = name;
	rec->diags = diags;

	enum pdx_status status = fill(rec, trace, elves, images, err);

	if (status == PDX_OK)
		*recording = rec;
	else
		pdx_recording_close(rec);
	return pdx_error_in_file(status, name, err);
}
