#include "image/dwarf/crew.h"

#include "base/pool.h"

struct pdx_crew_member {
	struct pdx_libdw_user user;
	struct pdx_dwarf_file file, alternate;
};

struct shift {
	struct pdx_dwarf_crew *crew;
	struct pdx_libdw_user *first_user;
	struct pdx_unit_order *orders;
};

struct task {
	const struct pdx_dwarf_crew *crew;
	struct pdx_crew_member *member; /* NULL on the caller's thread */
	struct pdx_libdw_user *user;
	struct pdx_unit_order *order;
};

static enum pdx_status open_handles(const struct task *task, struct pdx_error *err)
{
	struct pdx_crew_member *member = task->member;

	if (task->crew->alternate->dwarf && !member->alternate.dwarf)
		PDX_TRY(pdx_dwarf_file_share(&member->alternate, task->crew->alternate, err));
	PDX_TRY(pdx_dwarf_file_share(&member->file, task->crew->file, err));
	if (member->alternate.dwarf)
		dwarf_setalt(member->file.dwarf, member->alternate.dwarf);
	return PDX_OK;
}

static enum pdx_status read_unit(const struct task *task, Dwarf_Die *root, struct pdx_error *err)
{
	struct pdx_dwarf_unit *unit = task->order->unit;
	struct pdx_unit_entries entries = { .root = *root, .binary = task->crew->file };
	struct pdx_frame frames[PDX_MOST_FRAMES];
	struct pdx_inline_chain chain = { frames, 0 };

	PDX_TRY(pdx_unit_read_lines(unit, root, task->crew->file, task->crew->alternate, err));
	PDX_TRY(pdx_scopes_open(&unit->scopes, &entries, err));
	pdx_vec_each (address, &task->order->addresses)
		PDX_TRY(pdx_unit_find_chain(unit, task->user, *address, &chain, err));
	return PDX_OK;
}

static void try_order(void *context)
{
	const struct task *task = context;
	const struct pdx_dwarf_file *file = task->member ? &task->member->file : task->crew->file;
	struct pdx_error err;
	Dwarf_Die root;

	/* The sections have been accepted once, so only memory can be lacking. */
	if (task->member && !file->dwarf && open_handles(task, &err) != PDX_OK)
		task->user->out_of_memory = true;
	else if (dwarf_offdie(file->dwarf, task->order->key, &root) && !pdx_unit_split_name(&root))
		task->order->done = read_unit(task, &root, &err) == PDX_OK;
}

static enum pdx_status take_order(void *context, unsigned worker, size_t job, struct pdx_error *err)
{
	const struct shift *shift = context;
	struct pdx_crew_member *member = worker ? shift->crew->members.items[worker - 1] : NULL;
	struct task task = { shift->crew, member, member ? &member->user : shift->first_user,
			     &shift->orders[job] };

	pdx_libdw_use(task.user, try_order, &task);
	if (!task.order->done)
		pdx_unit_fini(task.order->unit);
	return task.user->out_of_memory ? pdx_fail_memory(err) : PDX_OK;
}

/* False if memory ran out. */
static bool hire(struct pdx_dwarf_crew *crew, unsigned count)
{
	if (!pdx_vec_reserve(&crew->members, count))
		return false;
	for (; crew->members.count < count; crew->members.count++)
		if (!(crew->members.items[crew->members.count] =
			      calloc(1, sizeof(struct pdx_crew_member))))
			return false;
	return true;
}

void pdx_crew_read(struct pdx_dwarf_crew *crew, struct pdx_libdw_user *user,
		   struct pdx_unit_order *orders, size_t count, unsigned threads)
{
	struct shift shift = { crew, user, orders };
	struct pdx_error err;

	if (!hire(crew, threads - 1) ||
	    pdx_pool_run(threads, count, take_order, &shift, &err) != PDX_OK)
		user->out_of_memory = true;
}

size_t pdx_crew_footprint(const struct pdx_dwarf_crew *crew)
{
	size_t size = 0;

	pdx_vec_each (member, &crew->members)
		size += sizeof(**member) + (*member)->user.arena.reserved;
	return size;
}

void pdx_crew_fini(struct pdx_dwarf_crew *crew, const struct pdx_libdw_user *user)
{
	pdx_vec_each (each, &crew->members) {
		struct pdx_crew_member *member = *each;

		if (member->user.handles_abandoned || user->handles_abandoned)
			member->file.dwarf = member->alternate.dwarf = NULL;
		pdx_dwarf_file_close(&member->file);
		pdx_dwarf_file_close(&member->alternate);
		pdx_arena_fini(&member->user.arena);
		free(member);
	}
	pdx_vec_fini(&crew->members);
}
