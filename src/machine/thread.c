/* Threads, processes and CPUs over time. */
#include "base/bisect.h"
#include "machine/internal.h"

struct synthetic {
	struct {
		int32_t pid, tid;
		const char *comm;
		const struct pdx_space *space;
	} key;
	const struct pdx_task *task;
};

static const struct pdx_task *new_task(struct pdx_machine *machine, struct pdx_task model)
{
	struct pdx_task *task = pdx_arena_new(&machine->arena, struct pdx_task);

	if (!task || !model.space)
		return NULL;
	*task = model;
	task->index = machine->task_count++;
	machine->generation++;
	return task;
}

/* Gives the process an empty address space. */
static struct pdx_space *start_space(struct pdx_machine *machine, int32_t pid)
{
	struct pdx_space *space = pdx_arena_new(&machine->arena, struct pdx_space);

	if (!space || !pdx_vec_push(&machine->spaces, space))
		return NULL;

	struct pdx_process *process = pdx_map_insert(&machine->processes, &pid, NULL);

	if (!process)
		return NULL;
	process->space = space;
	return space;
}

struct pdx_space *pdx_process_space(struct pdx_machine *machine, int32_t pid)
{
	const struct pdx_process *process = pdx_map_find(&machine->processes, &pid);

	return process ? process->space : start_space(machine, pid);
}

static bool add_entry(struct pdx_map *histories, int32_t key, struct pdx_history_entry entry)
{
	struct pdx_history *history = pdx_map_insert(histories, &key, NULL);

	if (!history)
		return false;
	if (history->entries.count)
		entry.since = PDX_MAX(entry.since, pdx_vec_last(&history->entries)->since);
	return pdx_vec_push(&history->entries, entry);
}

/* The entry that holds a time, or NULL before the first. */
static const struct pdx_history_entry *entry_at(const struct pdx_history *history, uint64_t time,
						uint64_t *until)
{
	size_t count = history ? history->entries.count : 0;
	size_t begun = pdx_bisect(i, 0, count, history->entries.items[i].since <= time);

	*until = begun < count ? history->entries.items[begun].since : UINT64_MAX;
	return begun ? &history->entries.items[begun - 1] : NULL;
}

/* A trace's times are estimates, so a thread's first task stands for earlier times too. */
static const struct pdx_history_entry *thread_entry_at(const struct pdx_machine *machine,
						       int32_t tid, uint64_t time, uint64_t *until)
{
	const struct pdx_history *history = pdx_map_find(&machine->threads, &tid);

	if (history && history->entries.count)
		time = PDX_MAX(time, history->entries.items[0].since);
	return entry_at(history, time, until);
}

static const struct pdx_history_entry *latest_entry(const struct pdx_map *histories, int32_t key)
{
	const struct pdx_history *history = pdx_map_find(histories, &key);

	return history && history->entries.count ? pdx_vec_last(&history->entries) : NULL;
}

static const struct pdx_task *latest_task(const struct pdx_machine *machine, int32_t tid)
{
	const struct pdx_history_entry *entry = latest_entry(&machine->threads, tid);

	return entry ? entry->task : NULL;
}

static struct pdx_recent_task *recent_slot(struct pdx_machine *machine, int32_t tid)
{
	return &machine->recent[(uint32_t)tid % PDX_COUNT(machine->recent)];
}

/* Records that, from `time` on, the thread model.tid has this pid, name and address space. */
static bool set_task(struct pdx_machine *machine, struct pdx_task model, uint64_t time)
{
	const struct pdx_task *old = latest_task(machine, model.tid);

	if (old && old->pid == model.pid && old->comm == model.comm && old->space == model.space)
		return true;

	struct pdx_history_entry entry = { .since = time, .task = new_task(machine, model) };

	recent_slot(machine, model.tid)->length = 0;
	return entry.task && add_entry(&machine->threads, model.tid, entry);
}

bool pdx_threads_init(struct pdx_machine *machine)
{
	machine->threads = machine->cpus = PDX_MAP(struct pdx_history);
	machine->processes = PDX_MAP(struct pdx_process);
	machine->synthetic_tasks = PDX_MAP(struct synthetic);
	if (!pdx_thread_ensure(machine, PDX_NO_ID, PDX_NO_ID, 0))
		return false;
	machine->unknown_task = latest_task(machine, PDX_NO_ID);
	return pdx_thread_rename(machine, &(struct pdx_comm){ 0, 0, "swapper" }, false, 0);
}

void pdx_threads_fini(struct pdx_machine *machine)
{
	pdx_map_each (struct pdx_history, thread, &machine->threads)
		pdx_vec_fini(&thread->entries);
	pdx_map_each (struct pdx_history, cpu, &machine->cpus)
		pdx_vec_fini(&cpu->entries);
	pdx_vec_each (space, &machine->spaces)
		pdx_space_fini(*space);
	pdx_map_fini(&machine->threads);
	pdx_map_fini(&machine->cpus);
	pdx_map_fini(&machine->processes);
	pdx_map_fini(&machine->synthetic_tasks);
	pdx_vec_fini(&machine->spaces);
}

bool pdx_thread_ensure(struct pdx_machine *machine, int32_t pid, int32_t tid, uint64_t time)
{
	const struct pdx_task *old = latest_task(machine, tid);

	if (old && (old->pid != PDX_NO_ID || pid == PDX_NO_ID || tid == PDX_NO_ID))
		return true;
	return set_task(machine,
			(struct pdx_task){ 0, pid, tid, old ? old->comm : NULL,
					   pdx_process_space(machine, pid) },
			time);
}

static struct pdx_space *exec_space(struct pdx_machine *machine, int32_t pid)
{
	const struct pdx_process *process = pdx_map_find(&machine->processes, &pid);
	const struct pdx_space *old = process ? process->space : NULL;
	struct pdx_space *space = start_space(machine, pid);

	if (space)
		space->before_exec = old;
	return space;
}

bool pdx_thread_rename(struct pdx_machine *machine, const struct pdx_comm *comm, bool exec,
		       uint64_t time)
{
	struct pdx_task task = {
		.pid = comm->pid,
		.tid = comm->tid,
		.comm = pdx_intern(&machine->strings, comm->name),
		.space = exec ? exec_space(machine, comm->pid)
			      : pdx_process_space(machine, comm->pid),
	};

	return task.comm && set_task(machine, task, time);
}

static struct pdx_space *fork_space(struct pdx_machine *machine, const struct pdx_fork *fork)
{
	/* Processes outside the recorder's pid namespace are all number 0, and so their own
	 * parents. */
	if (fork->pid == fork->parent_pid)
		return start_space(machine, fork->pid);

	struct pdx_space *parent = pdx_process_space(machine, fork->parent_pid);
	struct pdx_space *space = parent ? start_space(machine, fork->pid) : NULL;

	return space && pdx_space_inherit(space, parent) ? space : NULL;
}

/* perf synthesizes a fork for each thread older than the recording. It must not reset one. */
bool pdx_thread_fork(struct pdx_machine *machine, const struct pdx_fork *fork, bool synthesized,
		     uint64_t time)
{
	const struct pdx_task *parent = latest_task(machine, fork->parent_tid);
	const struct pdx_task *old = latest_task(machine, fork->tid);
	bool new_process = fork->pid == fork->tid && !synthesized;

	if (synthesized && old && old->pid == fork->pid)
		return true;

	struct pdx_task task = {
		.pid = fork->pid,
		.tid = fork->tid,
		.comm = parent && (parent->pid == fork->parent_pid || parent->pid == PDX_NO_ID)
				? parent->comm
				: NULL,
		.space = new_process ? fork_space(machine, fork)
				     : pdx_process_space(machine, fork->pid),
	};

	return set_task(machine, task, time);
}

bool pdx_cpu_switch_to(struct pdx_machine *machine, int32_t cpu, int32_t tid, uint64_t time)
{
	if (!machine->keep_switches || cpu < 0 || cpu >= PDX_CPUS_MAX)
		return true;

	const struct pdx_history_entry *latest = latest_entry(&machine->cpus, cpu);

	return (latest && latest->tid == tid) ||
	       add_entry(&machine->cpus, cpu,
			 (struct pdx_history_entry){ .since = time, .tid = tid });
}

const struct pdx_task *pdx_machine_task(const struct pdx_machine *machine, int32_t tid,
					uint64_t time, uint64_t *until)
{
	const struct pdx_history_entry *entry = thread_entry_at(machine, tid, time, until);

	return entry ? entry->task : machine->unknown_task;
}

const struct pdx_task *pdx_machine_task_on_cpu(const struct pdx_machine *machine, int32_t cpu,
					       uint64_t time, uint64_t *until)
{
	uint64_t next_switch;
	const struct pdx_history_entry *entry =
		entry_at(pdx_map_find(&machine->cpus, &cpu), time, &next_switch);
	const struct pdx_task *task =
		pdx_machine_task(machine, entry ? entry->tid : PDX_NO_ID, time, until);

	*until = PDX_MIN(*until, next_switch);
	return task;
}

static const struct pdx_task *synthetic_task(struct pdx_machine *machine, struct pdx_task model)
{
	struct synthetic wanted = { .key = { model.pid, model.tid, model.comm, model.space } };
	struct synthetic *synthetic = pdx_map_insert(&machine->synthetic_tasks, &wanted.key, NULL);

	if (synthetic && !synthetic->task)
		synthetic->task = new_task(machine, model);
	return synthetic ? synthetic->task : NULL;
}

/* The time from which a space is in use. Until its first mapping, exec is still under way. */
static uint64_t in_use_since(const struct pdx_space *space)
{
	if (!space->before_exec)
		return 0;
	return space->log.count ? space->log.items[0].time : UINT64_MAX;
}

/* Corrects a copy of the thread's task where the sample contradicts it. False if it does not. */
static bool fit_to_sample(struct pdx_machine *machine, const struct pdx_record *sample,
			  uint64_t since, struct pdx_task *task)
{
	if (pdx_is_guest(sample)) {
		/* A guest's addresses mean nothing in the host's mappings. */
		task->space = &machine->guest;
		task->comm = sample->moment < since ? NULL : task->comm;
	} else if (task->pid != sample->pid && sample->pid != PDX_NO_ID && sample->tid) {
		/* The thread's number has passed to another process, by a fork that was not
		 * recorded. */
		*task = (struct pdx_task){ 0, sample->pid, sample->tid, NULL,
					   pdx_process_space(machine, sample->pid) };
	} else if (sample->moment < since && task->comm) {
		/* The name is not known yet in a first pass, and later passes must agree. */
		task->comm = NULL;
	} else if (sample->moment < in_use_since(task->space) && pdx_is_in_kernel(sample)) {
		/* The call chain still leads to the old program's call of exec. */
		task->space = task->space->before_exec;
	} else {
		return false;
	}
	return true;
}

static __attribute__((noinline)) const struct pdx_task *
find_sample_task(struct pdx_machine *machine, const struct pdx_record *sample)
{
	uint64_t until;

	pdx_machine_will_change(machine);
	if (!pdx_thread_ensure(machine, sample->pid, sample->tid, sample->moment))
		return NULL;

	const struct pdx_history_entry *entry =
		thread_entry_at(machine, sample->tid, sample->moment, &until);

	if (!entry)
		return NULL;

	struct pdx_task fitted = *entry->task;
	uint64_t since = PDX_MAX(entry->since, in_use_since(fitted.space));

	if (fit_to_sample(machine, sample, entry->since, &fitted))
		return synthetic_task(machine, fitted);
	if (since < until)
		*recent_slot(machine, sample->tid) =
			(struct pdx_recent_task){ sample->tid, sample->pid, since, until - since,
						  entry->task };
	return entry->task;
}

const struct pdx_task *pdx_machine_sample_task(struct pdx_machine *machine,
					       const struct pdx_record *sample)
{
	const struct pdx_recent_task *recent = recent_slot(machine, sample->tid);

	if (PDX_LIKELY(recent->tid == sample->tid && recent->pid == sample->pid &&
		       sample->moment - recent->since < recent->length && !pdx_is_guest(sample)))
		return recent->task;
	return find_sample_task(machine, sample);
}
