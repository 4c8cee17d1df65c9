#include "analysis/lifted/lists.h"

#define NO_ADDRESS "(no address)"

struct row_key {
	uint64_t list;
	const char *name;
	const char *overlay; /* the function, where that tells equal addresses apart */
	const char *callee;
};

struct row {
	struct row_key key;
	struct pdx_lifted_row row;
};

/* The four lists that a place in the guest is counted in. */
struct place_lists {
	enum pdx_lifted_list kinds, mnemonics, addresses, functions;
};

static const struct place_lists own_lists = { PDX_LIFTED_KINDS, PDX_LIFTED_MNEMONICS,
					      PDX_LIFTED_ADDRESSES, PDX_LIFTED_FUNCTIONS };
static const struct place_lists lists_with_runtime = { PDX_LIFTED_KINDS_WITH_RUNTIME,
						       PDX_LIFTED_MNEMONICS_WITH_RUNTIME,
						       PDX_LIFTED_ADDRESSES_WITH_RUNTIME,
						       PDX_LIFTED_FUNCTIONS_WITH_RUNTIME };

struct pdx_lifted_lists pdx_lifted_lists_for(struct pdx_lifted *lifted)
{
	return (struct pdx_lifted_lists){ lifted, PDX_MAP(struct row) };
}

void pdx_lifted_lists_fini(struct pdx_lifted_lists *lists)
{
	pdx_map_fini(&lists->rows);
}

/* NULL if memory ran out. */
static struct row *add_row(struct pdx_lifted_lists *lists, enum pdx_lifted_list list,
			   struct pdx_lifted_row more)
{
	const char *name = pdx_intern(&lists->lifted->strings, more.name);
	bool apart =
		more.place && (lists->lifted->code->overlays || pdx_equal(more.name, NO_ADDRESS));
	struct row_key key = { list, name, apart ? more.place->function : NULL, more.callee };
	struct row *found = name ? pdx_map_insert(&lists->rows, &key, NULL) : NULL;

	if (!found)
		return NULL;
	found->row.name = name;
	found->row.callee = more.callee;
	found->row.count = pdx_saturating_add(found->row.count, more.count);
	found->row.executions = pdx_saturating_add(found->row.executions, more.executions);
	/* Functions can share an instruction. Name the same one in whatever order they come. */
	if (more.place &&
	    (!found->row.place || strcmp(more.place->function, found->row.place->function) < 0))
		found->row.place = more.place;
	return found;
}

/* Adds nothing without a name. */
static bool add_count(struct pdx_lifted_lists *lists, enum pdx_lifted_list list, const char *name,
		      uint64_t count, uint64_t executions)
{
	struct pdx_lifted_row row = { .name = name, .count = count, .executions = executions };

	return !name || add_row(lists, list, row);
}

static struct pdx_lifted_row address_row(const struct pdx_guest_place *place, uint64_t count,
					 uint64_t executions)
{
	return (struct pdx_lifted_row){ .name = place->has_address ? place->address : NO_ADDRESS,
					.count = count,
					.executions = executions,
					.place = place };
}

static bool add_to(struct pdx_lifted_lists *lists, const struct place_lists *to,
		   const struct pdx_guest_place *place, uint64_t count, uint64_t executions)
{
	/* The executions of a block are no instruction's. */
	uint64_t of_instruction = lists->lifted->code->by_block ? 0 : executions;

	return add_count(lists, to->kinds, place->kind, count, of_instruction) &&
	       add_count(lists, to->mnemonics, place->mnemonic, count, of_instruction) &&
	       add_count(lists, to->functions, place->function, count, 0) &&
	       (!place->has_address ||
		add_row(lists, to->addresses, address_row(place, count, executions)));
}

static bool add_own(struct pdx_lifted_lists *lists, const struct pdx_guest_place *place,
		    uint64_t count, uint64_t executions)
{
	return add_to(lists, &own_lists, place, count, executions) &&
	       (!lists->lifted->runtime ||
		add_to(lists, &lists_with_runtime, place, count, executions));
}

bool pdx_lifted_add_call(struct pdx_lifted_lists *lists, const struct pdx_guest_place *caller,
			 const char *callee, uint64_t count)
{
	struct pdx_lifted_row row = address_row(caller, count, 0);

	row.callee = callee ? callee : PDX_UNKNOWN;
	lists->lifted->runtime = pdx_saturating_add(lists->lifted->runtime, count);
	return add_to(lists, &lists_with_runtime, caller, count, 0) &&
	       add_row(lists, PDX_LIFTED_RUNTIME_CALLS, row);
}

bool pdx_lifted_add_executions(struct pdx_lifted_lists *lists,
			       const struct pdx_guest_executions *executions)
{
	return add_own(lists, executions->place, 0, executions->count);
}

static bool add_host(struct pdx_lifted_lists *lists, const struct pdx_guest_place *place,
		     const struct pdx_site *site, uint64_t count)
{
	const struct row *row = add_row(lists, PDX_LIFTED_ADDRESSES, address_row(place, 0, 0));

	return row && pdx_vec_push(&lists->lifted->hosts,
				   (struct pdx_lifted_host){ site, place->helper, count,
							     pdx_map_index(&lists->rows, row) });
}

bool pdx_lifted_add_place(struct pdx_lifted_lists *lists, const struct pdx_guest_place *place,
			  const struct pdx_site *host, uint64_t count)
{
	lists->lifted->lifted = pdx_saturating_add(lists->lifted->lifted, count);
	return add_own(lists, place, count, 0) &&
	       add_count(lists, PDX_LIFTED_SHARDS, place->shard, count, 0) &&
	       add_count(lists, PDX_LIFTED_ENTRY, place->entry_part, count, 0) &&
	       add_count(lists, PDX_LIFTED_HELPERS, place->helper, count, 0) &&
	       (!host || !place->has_address || add_host(lists, place, host, count));
}

bool pdx_lifted_add_outside(struct pdx_lifted_lists *lists, const char *name, uint64_t count)
{
	return add_count(lists, PDX_LIFTED_OUTSIDE, name, count, 0);
}

static int compare_rows(const void *a, const void *b)
{
	const struct pdx_lifted_row *left = a, *right = b;

	if (left->count != right->count)
		return PDX_COMPARE(right->count, left->count);
	if (left->name != right->name)
		return strcmp(left->name, right->name);
	if (left->place && right->place && left->place->function != right->place->function)
		return strcmp(left->place->function, right->place->function);
	return left->callee && right->callee ? strcmp(left->callee, right->callee) : 0;
}

static int compare_hosts(const void *a, const void *b)
{
	const struct pdx_lifted_host *left = a, *right = b;

	if (left->row != right->row)
		return PDX_COMPARE(left->row, right->row);
	if (left->site->dso != right->site->dso && left->site->dso && right->site->dso)
		return strcmp(left->site->dso, right->site->dso);
	return PDX_COMPARE(left->site->address, right->site->address);
}

bool pdx_lifted_publish(struct pdx_lifted_lists *lists)
{
	struct pdx_lifted *lifted = lists->lifted;

	pdx_vec_sort(&lifted->hosts, compare_hosts);
	pdx_vec_each (host, &lifted->hosts) {
		struct row *found = pdx_map_at(&lists->rows, host->row);

		if (!found->row.host_count++)
			found->row.hosts = host;
	}
	pdx_map_each (struct row, row, &lists->rows)
		if (!pdx_vec_push(&lifted->lists[row->key.list], row->row))
			return false;
	for (size_t i = 0; i < PDX_LIFTED_LISTS; i++)
		pdx_vec_sort(&lifted->lists[i], compare_rows);
	return true;
}
