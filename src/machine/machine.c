/* Applying records to the machine. */
#include <stdio.h>

#include "base/number.h"
#include "capture/layout.h"
#include "machine/internal.h"

enum { MALFORMED_NAMED_MAX = 3 };

enum pdx_status pdx_machine_new(struct pdx_machine **machine, const struct pdx_capture *capture,
				bool keep_switches, struct pdx_diagnostics *diags,
				struct pdx_error *err)
{
	struct pdx_machine *made = calloc(1, sizeof(*made));

	*machine = NULL;
	if (!made)
		return pdx_fail_memory(err);
	made->capture = capture;
	made->diags = diags;
	made->keep_switches = keep_switches;
	pdx_namespaces_init(made);
	if (!pdx_mappings_init(made) || !pdx_threads_init(made)) {
		pdx_machine_free(made);
		return pdx_fail_memory(err);
	}
	*machine = made;
	return PDX_OK;
}

void pdx_machine_free(struct pdx_machine *machine)
{
	if (!machine)
		return;
	pdx_threads_fini(machine);
	pdx_mappings_fini(machine);
	pdx_namespaces_fini(machine);
	pdx_vec_fini(&machine->pokes);
	pdx_strings_fini(&machine->strings);
	pdx_arena_fini(&machine->arena);
	free(machine);
}

/* Returns true for its callers to pass on: in this file, false means that memory ran out. */
static bool skip_malformed(struct pdx_machine *machine, const struct pdx_record *record)
{
	const char *path = pdx_capture_info(machine->capture)->path;

	if (machine->malformed++ < MALFORMED_NAMED_MAX)
		pdx_diagnose(machine->diags, PDX_SEVERITY_LOSS, SIDEBAND_MALFORMED, .input = path,
			     .offset = record->body.offset - PDX_RECORD_HEADER_SIZE,
			     .subject = pdx_record_name(record->type));
	else
		pdx_diagnose(machine->diags, PDX_SEVERITY_LOSS, MORE_SIDEBAND_MALFORMED,
			     .input = path);
	return true;
}

static bool apply_mmap(struct pdx_machine *machine, const struct pdx_record *record)
{
	struct pdx_mmap mmap;

	if (!pdx_mmap_parse(record, &mmap))
		return skip_malformed(machine, record);

	if (pdx_is_in_kernel(record))
		return pdx_map_kernel(machine, &mmap, record->moment);
	if (record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT) {
		char pid[PDX_NUMBER_SIZE];

		snprintf(pid, sizeof(pid), "%d", mmap.pid);
		pdx_diagnose(machine->diags, PDX_SEVERITY_WARNING, PROC_MAP_TIMEOUT,
			     .subject = pid);
	}

	/* No code runs in a data mapping, and making it executable brings another record. */
	return record->misc & PERF_RECORD_MISC_MMAP_DATA ||
	       pdx_map_user(machine, &mmap, record->moment);
}

static bool apply_comm(struct pdx_machine *machine, const struct pdx_record *record)
{
	struct pdx_comm comm;

	if (!pdx_comm_parse(record, &comm))
		return skip_malformed(machine, record);
	if (!comm.pid && record->misc & PERF_RECORD_MISC_COMM_EXEC)
		pdx_diagnose(machine->diags, PDX_SEVERITY_WARNING, PIDS_OUTSIDE_NAMESPACE);
	return pdx_thread_rename(machine, &comm, record->misc & PERF_RECORD_MISC_COMM_EXEC,
				 record->moment);
}

static bool apply_fork(struct pdx_machine *machine, const struct pdx_record *record)
{
	/* New versions of perf flag the forks that they synthesize; old ones leave out the time. */
	bool synthesized =
		record->misc & PERF_RECORD_MISC_FORK_EXEC ||
		(record->time == PDX_NO_TIME && pdx_capture_info(machine->capture)->timed);
	struct pdx_fork fork;

	if (!pdx_fork_parse(record, &fork))
		return skip_malformed(machine, record);
	return pdx_thread_fork(machine, &fork, synthesized, record->moment);
}

static bool apply_namespaces(struct pdx_machine *machine, const struct pdx_record *record)
{
	struct pdx_namespaces namespaces;

	if (!pdx_namespaces_parse(record, &namespaces))
		return skip_malformed(machine, record);
	return pdx_namespace_enter(machine, &namespaces);
}

static bool run_on_cpu(struct pdx_machine *machine, const struct pdx_record *record, int32_t pid,
		       int32_t tid)
{
	return pdx_thread_ensure(machine, pid, tid, record->moment) &&
	       pdx_cpu_switch_to(machine, record->cpu, tid, record->moment);
}

static bool apply_switch(struct pdx_machine *machine, const struct pdx_record *record)
{
	struct pdx_switch change;

	if (!pdx_switch_parse(record, &change))
		return record->type == PERF_RECORD_SAMPLE || skip_malformed(machine, record);
	if (!change.out)
		return run_on_cpu(machine, record, record->pid, record->tid);

	/* If the record does not name the next thread, the CPU keeps this one until a switch in. */
	return pdx_thread_ensure(machine, record->pid, record->tid, record->moment) &&
	       (!change.has_other ||
		run_on_cpu(machine, record, change.other_pid, change.other_tid));
}

static bool apply_trace_start(struct pdx_machine *machine, const struct pdx_record *record)
{
	struct pdx_cursor body = record->body;
	int32_t pid = (int32_t)pdx_cursor_u32(&body);
	int32_t tid = (int32_t)pdx_cursor_u32(&body);

	return body.failed ? skip_malformed(machine, record)
			   : run_on_cpu(machine, record, pid, tid);
}

static bool apply_ksymbol(struct pdx_machine *machine, const struct pdx_record *record)
{
	struct pdx_ksymbol symbol;

	if (!pdx_ksymbol_parse(record, &symbol))
		return skip_malformed(machine, record);
	return pdx_map_ksymbol(machine, &symbol, record->moment);
}

static bool apply_text_poke(struct pdx_machine *machine, const struct pdx_record *record)
{
	struct pdx_text_poke poke;

	if (!pdx_text_poke_parse(record, &poke))
		return skip_malformed(machine, record);
	poke.old_bytes = pdx_arena_copy(&machine->arena, poke.old_bytes, poke.old_size);
	poke.new_bytes = pdx_arena_copy(&machine->arena, poke.new_bytes, poke.new_size);
	machine->generation++;

	const struct pdx_text_poke *kept = pdx_arena_copy(&machine->arena, &poke, sizeof(poke));

	return poke.old_bytes && poke.new_bytes && kept && pdx_vec_push(&machine->pokes, kept);
}

static bool apply_time_conversion(struct pdx_machine *machine, const struct pdx_record *record)
{
	struct pdx_time_conversion clock;

	if (!pdx_time_conversion_parse(record, &clock))
		return skip_malformed(machine, record);
	machine->clock = clock;
	return true;
}

static bool apply(struct pdx_machine *machine, const struct pdx_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return apply_mmap(machine, record);
	case PERF_RECORD_COMM:
		return apply_comm(machine, record);
	case PERF_RECORD_FORK:
		return apply_fork(machine, record);
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return apply_switch(machine, record);
	case PERF_RECORD_ITRACE_START:
		return apply_trace_start(machine, record);
	case PERF_RECORD_NAMESPACES:
		return apply_namespaces(machine, record);
	case PERF_RECORD_KSYMBOL:
		return apply_ksymbol(machine, record);
	case PERF_RECORD_TEXT_POKE:
		return apply_text_poke(machine, record);
	case PDX_RECORD_TIME_CONV:
		return apply_time_conversion(machine, record);
	default:
		/* EXIT is ignored: a thread is still sampled after it, and FORK resets a tid. */
		return true;
	}
}

enum pdx_status pdx_machine_apply(struct pdx_machine *machine, const struct pdx_record *record,
				  struct pdx_error *err)
{
	if ((record->type == PERF_RECORD_SAMPLE && !record->event->tracepoint) ||
	    record->type == PDX_RECORD_FINISHED_ROUND || (record->event && pdx_is_guest(record)))
		return PDX_OK;
	pdx_machine_will_change(machine);
	return apply(machine, record) ? PDX_OK : pdx_fail_memory(err);
}

void pdx_machine_add_reader(struct pdx_machine *machine, struct pdx_machine_reader *reader)
{
	reader->next = machine->readers;
	machine->readers = reader;
}

void pdx_machine_remove_reader(struct pdx_machine *machine, const struct pdx_machine_reader *reader)
{
	struct pdx_machine_reader **link = &machine->readers;

	while (*link != reader)
		link = &(*link)->next;
	*link = reader->next;
}

const struct pdx_capture *pdx_machine_capture(const struct pdx_machine *machine)
{
	return machine->capture;
}

uint64_t pdx_machine_generation(const struct pdx_machine *machine)
{
	return machine->generation;
}

size_t pdx_machine_text_poke_count(const struct pdx_machine *machine)
{
	return machine->pokes.count;
}

const struct pdx_text_poke *pdx_machine_text_poke_at(const struct pdx_machine *machine,
						     size_t index)
{
	return machine->pokes.items[index];
}

bool pdx_machine_tsc_time(const struct pdx_machine *machine, uint64_t tsc, uint64_t *time)
{
	*time = pdx_time_of_tsc(&machine->clock, tsc);
	return machine->clock.multiplier != 0;
}
