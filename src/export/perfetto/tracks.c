#include "export/perfetto/tracks.h"

#include <stdio.h>

enum { NAME_SIZE = 128 };

struct process {
	int32_t key;
	const char *name;
};

struct pdx_tracks pdx_tracks(struct pdx_perfetto *trace)
{
	return (struct pdx_tracks){ .trace = trace,
				    .processes = PDX_MAP(struct process),
				    .threads = PDX_MAP(struct pdx_thread_tracks),
				    .cpus = PDX_MAP(struct pdx_cpu_tracks) };
}

void pdx_tracks_fini(struct pdx_tracks *tracks)
{
	pdx_map_each (struct pdx_thread_tracks, thread, &tracks->threads)
		pdx_vec_fini(&thread->slices.stays);
	pdx_map_fini(&tracks->processes);
	pdx_map_fini(&tracks->threads);
	pdx_map_fini(&tracks->cpus);
}

struct pdx_thread_tracks *pdx_tracks_of_thread(struct pdx_tracks *tracks,
					       const struct pdx_task *task, int32_t cpu)
{
	struct pdx_thread_id id = { task->pid, task->tid, task->tid > 0 ? 0 : cpu };
	const struct pdx_thread_tracks *latest = tracks->latest_thread;

	if (PDX_UNLIKELY(!latest || latest->task != task || latest->key.cpu != id.cpu))
		tracks->latest_thread = pdx_map_insert(&tracks->threads, &id, NULL);
	return tracks->latest_thread;
}

struct pdx_cpu_tracks *pdx_tracks_of_cpu(struct pdx_tracks *tracks, int32_t cpu)
{
	if (PDX_UNLIKELY(!tracks->latest_cpu || tracks->latest_cpu->key != cpu))
		tracks->latest_cpu = pdx_map_insert(&tracks->cpus, &cpu, NULL);
	return tracks->latest_cpu;
}

/* A process has the name of its first thread, or until that is seen, of any. */
static void name_process(struct pdx_tracks *tracks, int32_t pid, const struct pdx_task *task)
{
	struct process *process = pdx_map_insert(&tracks->processes, &pid, NULL);

	if (!process)
		tracks->trace->out_of_memory = true;
	else if (!process->name || task->tid == pid)
		process->name = task->comm;
}

void pdx_tracks_describe_processes(struct pdx_tracks *tracks)
{
	pdx_map_each (struct process, process, &tracks->processes)
		pdx_perfetto_process(tracks->trace, process->key, process->name);
}

static uint32_t track_of_no_thread(struct pdx_tracks *tracks, struct pdx_thread_id id)
{
	const char *what = id.tid ? "Unknown thread" : "Idle thread";
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), "%s of CPU %d", what, id.cpu);
	return pdx_perfetto_track(tracks->trace, 0, id.cpu == PDX_NO_ID ? what : name, NULL);
}

void pdx_tracks_describe(struct pdx_tracks *tracks, struct pdx_thread_tracks *thread,
			 const struct pdx_task *task)
{
	uint32_t *track = &thread->slices.track;
	int32_t pid = task->pid > 0 ? task->pid : task->tid;

	thread->task = task;
	if (!*track)
		*track = task->tid > 0 ? pdx_perfetto_new_track(tracks->trace)
				       : track_of_no_thread(tracks, thread->key);
	if (task->tid <= 0)
		return;
	name_process(tracks, pid, task);
	pdx_perfetto_thread(tracks->trace, *track, pid, task->tid, task->comm);
}

uint32_t pdx_tracks_side(struct pdx_tracks *tracks, struct pdx_thread_tracks *thread,
			 struct pdx_cpu_tracks *cpu, enum pdx_side_track side, const char *unit)
{
	static const char *const names[] = { [PDX_TRACK_SWITCHES] = "switches",
					     [PDX_TRACK_POWER] = "power",
					     [PDX_TRACK_SPEED] = "frequency" };
	uint32_t *track = cpu ? &cpu->sides[side] : &thread->sides[side];
	char name[NAME_SIZE];

	if (*track)
		return *track;
	if (cpu)
		snprintf(name, sizeof(name), "CPU %d %s", cpu->key, names[side]);
	return *track = pdx_perfetto_track(tracks->trace, cpu ? 0 : thread->slices.track,
					   cpu ? name : names[side], unit);
}

static void begin_running(struct pdx_tracks *tracks, struct pdx_cpu_tracks *cpu)
{
	const struct pdx_task *task = cpu->running;
	char name[NAME_SIZE];

	if (!cpu->track) {
		snprintf(name, sizeof(name), "CPU %d", cpu->key);
		cpu->track = pdx_perfetto_track(tracks->trace, 0, name, NULL);
	}
	snprintf(name, sizeof(name), "%.100s %d", task->comm ? task->comm : "thread", task->tid);
	pdx_perfetto_begin(tracks->trace, cpu->track, cpu->time,
			   pdx_perfetto_label(tracks->trace, name, "running"));
}

void pdx_tracks_run(struct pdx_tracks *tracks, struct pdx_cpu_tracks *cpu,
		    const struct pdx_task *task, uint64_t time)
{
	if (task && task->tid <= 0)
		task = NULL;
	cpu->time = PDX_MAX(cpu->time, time);
	if (PDX_LIKELY(task == cpu->running))
		return;
	if (cpu->running)
		pdx_perfetto_end(tracks->trace, cpu->track, cpu->time);
	cpu->running = task;
	if (task)
		begin_running(tracks, cpu);
}
