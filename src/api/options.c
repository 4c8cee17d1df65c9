#include "api/options.h"

#include <inttypes.h>

#include "base/pool.h"

/* A larger size is taken for garbage, and not read. */
enum { LARGEST_OPTIONS = 4096 };

enum { MOST_THREADS = 1024 };

enum pdx_status pdx_options_read(void *own, size_t own_size, const void *given, const char *name,
				 struct pdx_error *err)
{
	if (!given)
		return PDX_OK;

	const uint8_t *bytes = given;
	size_t size = *(const size_t *)given;

	if (!size || size % sizeof(size) || size > LARGEST_OPTIONS)
		return pdx_fail(err, PDX_USAGE, "set the member size to sizeof(struct %s), not %zu",
				name, size);
	for (size_t at = own_size; at < size; at++)
		if (bytes[at])
			return pdx_fail(err, PDX_UNSUPPORTED,
					"struct %s uses a member that libpdx " PDX_VERSION " lacks",
					name);
	memcpy(own, given, PDX_MIN(size, own_size));
	return PDX_OK;
}

enum pdx_status pdx_options_check_bits(uint64_t bits, uint64_t known, const char *name,
				       struct pdx_error *err)
{
	if (bits & ~known)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"libpdx " PDX_VERSION " does not know the %s 0x%" PRIx64, name,
				bits & ~known);
	return PDX_OK;
}

enum pdx_status pdx_options_copy_text(struct pdx_arena *arena, const char *text, const char **copy,
				      struct pdx_error *err)
{
	*copy = text ? pdx_arena_string(arena, text) : NULL;
	return text && !*copy ? pdx_fail_memory(err) : PDX_OK;
}

enum pdx_status pdx_options_copy_list(struct pdx_arena *arena, const char *const *list,
				      struct pdx_names *names, struct pdx_error *err)
{
	size_t count = 0;

	while (list && list[count])
		count++;

	const char **items = pdx_arena_alloc(arena, count + 1, sizeof(*items));

	if (!items)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < count; i++)
		PDX_TRY(pdx_options_copy_text(arena, list[i], &items[i], err));
	*names = (struct pdx_names){ items, count };
	return PDX_OK;
}

static enum pdx_status read_ranges(const char *name, const char *list, struct pdx_ranges *ranges,
				   struct pdx_error *err)
{
	enum pdx_status status = list ? pdx_ranges_parse(ranges, list, err) : PDX_OK;

	return status == PDX_OK ? PDX_OK : pdx_fail(err, status, "%s: %s", name, err->message);
}

enum pdx_status pdx_options_filter(struct pdx_arena *arena, const struct pdx_selection *given,
				   struct pdx_filter *filter, struct pdx_error *err)
{
	struct pdx_selection selection = { 0 };
	struct pdx_names where, through;

	PDX_TRY(pdx_options_read(&selection, sizeof(selection), given, "pdx_selection", err));
	PDX_TRY(read_ranges("pid", selection.pid, &filter->pids, err));
	PDX_TRY(read_ranges("tid", selection.tid, &filter->tids, err));
	PDX_TRY(read_ranges("cpu", selection.cpu, &filter->cpus, err));
	PDX_TRY(pdx_options_copy_text(arena, selection.time, &filter->time, err));
	PDX_TRY(pdx_options_copy_list(arena, selection.comms, &filter->comms, err));
	PDX_TRY(pdx_options_copy_list(arena, selection.dsos, &filter->dsos, err));
	PDX_TRY(pdx_options_copy_list(arena, selection.where, &where, err));
	PDX_TRY(pdx_options_copy_list(arena, selection.through, &through, err));
	PDX_TRY(pdx_conditions_make(&filter->where, where, through, arena, err));
	return pdx_options_copy_list(arena, selection.symbols, &filter->symbols, err);
}

unsigned pdx_options_threads(size_t given)
{
	return given ? (unsigned)PDX_MIN(given, MOST_THREADS) : pdx_cpu_count();
}
