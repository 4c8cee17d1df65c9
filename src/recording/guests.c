#include "recording/guests.h"

enum { ID_ENTRY_SIZE = 32, GUEST_ENTRY_SIZE = 16 };

struct guest_key {
	int32_t machine_pid, number; /* of a virtual CPU, or of a thread */
};

struct vcpu_entry {
	struct guest_key key;
	struct pdx_vcpu vcpu;
};

struct task_entry {
	struct guest_key key;
	const struct pdx_task *task;
};

struct host_thread {
	int32_t key;
	struct guest_key vcpu;
};

static void prepare(struct pdx_guests *guests)
{
	if (guests->vcpus.entry_size)
		return;
	guests->vcpus = PDX_MAP(struct vcpu_entry);
	guests->tasks = PDX_MAP(struct task_entry);
	guests->host_threads = PDX_MAP(struct host_thread);
}

/* ID_INDEX has a table of ids with their threads, and then perhaps one with their guests. */
static bool take_id_index(struct pdx_guests *guests, struct pdx_cursor ids)
{
	uint64_t count = pdx_cursor_u64(&ids);
	struct pdx_cursor machines = ids;

	if (count > ids.left / (ID_ENTRY_SIZE + GUEST_ENTRY_SIZE))
		return true;
	pdx_cursor_take(&machines, count, ID_ENTRY_SIZE);
	prepare(guests);
	while (count--) {
		pdx_cursor_take(&ids, 3, sizeof(uint64_t)); /* id, buffer and CPU */

		int32_t tid = (int32_t)pdx_cursor_u64(&ids);
		struct guest_key vcpu = { .machine_pid = (int32_t)pdx_cursor_u64(&machines) };

		vcpu.number = (int32_t)pdx_cursor_u64(&machines);
		if (!vcpu.machine_pid)
			continue;

		struct host_thread *thread = pdx_map_insert(&guests->host_threads, &tid, NULL);

		if (!thread)
			return false;
		thread->vcpu = vcpu;
	}
	return true;
}

/* The thread as it was last named, or under a new name. NULL if memory ran out. */
static const struct pdx_task *task_of(struct pdx_guests *guests, int32_t machine_pid,
				      struct pdx_comm comm)
{
	struct task_entry *entry =
		pdx_map_insert(&guests->tasks, &(struct guest_key){ machine_pid, comm.tid }, NULL);

	if (!entry || (entry->task && !comm.name))
		return entry ? entry->task : NULL;

	struct pdx_task task = { .pid = comm.pid, .tid = comm.tid };

	if (comm.name && !(task.comm = pdx_arena_string(&guests->arena, comm.name)))
		return NULL;
	return entry->task = pdx_arena_copy(&guests->arena, &task, sizeof(task));
}

enum pdx_status pdx_guests_take(struct pdx_guests *guests, const struct pdx_record *record,
				struct pdx_vcpu *writer, struct pdx_error *err)
{
	struct pdx_comm comm = { record->pid, record->tid, NULL };
	struct pdx_switch change;

	*writer = (struct pdx_vcpu){ record->machine_pid, record->vcpu, NULL };
	if (record->type == PDX_RECORD_ID_INDEX && !take_id_index(guests, record->body))
		return pdx_fail_memory(err);
	if (!record->machine_pid ||
	    (record->type == PERF_RECORD_COMM && !pdx_comm_parse(record, &comm)))
		return PDX_OK;
	prepare(guests);

	struct vcpu_entry *entry = pdx_map_insert(
		&guests->vcpus, &(struct guest_key){ record->machine_pid, record->vcpu }, NULL);

	if (!entry || !(writer->task = task_of(guests, record->machine_pid, comm)))
		return pdx_fail_memory(err);
	if ((pdx_switch_parse(record, &change) && !change.out) ||
	    (entry->vcpu.task && entry->vcpu.task->tid == comm.tid))
		entry->vcpu = *writer;
	return PDX_OK;
}

const struct pdx_vcpu *pdx_guests_run_by(const struct pdx_guests *guests, int32_t tid)
{
	const struct host_thread *thread =
		guests->host_threads.count ? pdx_map_find(&guests->host_threads, &tid) : NULL;
	const struct vcpu_entry *entry =
		thread ? pdx_map_find(&guests->vcpus, &thread->vcpu) : NULL;

	return entry ? &entry->vcpu : NULL;
}

void pdx_guests_fini(struct pdx_guests *guests)
{
	pdx_map_fini(&guests->vcpus);
	pdx_map_fini(&guests->tasks);
	pdx_map_fini(&guests->host_threads);
	pdx_arena_fini(&guests->arena);
}
