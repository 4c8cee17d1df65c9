/* Pid namespaces. No record has a thread's number in one, but the kernel counts those up from 1. */
#include "machine/internal.h"

struct pid_namespace {
	uint64_t key; /* its inode */
	int32_t threads;
	bool older; /* than the recording, so that counting its threads says nothing */
};

struct member {
	int32_t key; /* the thread */
	uint64_t inode;
	struct pdx_pid_namespace place;
};

void pdx_namespaces_init(struct pdx_machine *machine)
{
	machine->pid_namespaces = PDX_MAP(struct pid_namespace);
	machine->namespace_members = PDX_MAP(struct member);
}

void pdx_namespaces_fini(struct pdx_machine *machine)
{
	pdx_map_fini(&machine->pid_namespaces);
	pdx_map_fini(&machine->namespace_members);
}

bool pdx_namespace_enter(struct pdx_machine *machine, const struct pdx_namespaces *namespaces)
{
	if (!namespaces->pid_namespace)
		return true;

	struct pid_namespace *home =
		pdx_map_insert(&machine->pid_namespaces, &namespaces->pid_namespace, NULL);
	struct member *member = pdx_map_insert(&machine->namespace_members, &namespaces->tid, NULL);

	if (!home || !member)
		return false;
	if (member->inode == home->key)
		return true;
	home->older |= namespaces->synthesized || home->threads == INT32_MAX;
	member->inode = home->key;
	member->place = (struct pdx_pid_namespace){
		.known = true,
		.nested = pdx_map_index(&machine->pid_namespaces, home) > 0,
		.inner_pid = home->older ? 0 : ++home->threads,
	};
	return true;
}

struct pdx_pid_namespace pdx_machine_pid_namespace(const struct pdx_machine *machine, int32_t pid)
{
	const struct member *member = pdx_map_find(&machine->namespace_members, &pid);

	return member ? member->place : (struct pdx_pid_namespace){ 0 };
}
