#include "analysis/calls/neighbours.h"

#include "profile/query/flames.h"
#include "profile/query/functions.h"

#define END UINT32_MAX

struct found_neighbour {
	struct neighbour_key {
		const char *name;
		uint64_t role;
	} key;
	struct pdx_amount amount;
	uint64_t calls, tail_calls;
	bool lacks_calls;
};

/* The distinct neighbours on a stack, as a list that shares its tail with the caller's. */
struct neighbour_link {
	uint32_t neighbour, next;
};

struct neighbourhood {
	struct pdx_calls_view *view;
	const struct pdx_profile *profile;
	bool *in_function; /* for each site */
	struct pdx_map found;
	PDX_VEC(struct neighbour_link) links;
	PDX_VEC(uint32_t) list_of_stack;
};

/* NULL if memory ran out. */
static struct found_neighbour *meet(struct neighbourhood *n, enum pdx_call_role role,
				    const char *name)
{
	return pdx_map_insert(&n->found, &(struct neighbour_key){ name, role }, NULL);
}

static const char *name_at(const struct neighbourhood *n, uint32_t site)
{
	return pdx_frame_name(&n->profile->sites.items[site]);
}

static bool link_once(struct neighbourhood *n, uint32_t *list, enum pdx_call_role role,
		      const char *name)
{
	const struct found_neighbour *neighbour = meet(n, role, name);

	if (!neighbour)
		return false;

	struct neighbour_link link = { pdx_map_index(&n->found, neighbour), *list };

	for (uint32_t at = *list; at != END; at = n->links.items[at].next)
		if (n->links.items[at].neighbour == link.neighbour)
			return true;
	if (n->links.count == END || !pdx_vec_push(&n->links, link))
		return false;
	*list = (uint32_t)n->links.count - 1;
	return true;
}

/* The list of a site on top of a stack. */
static bool link_site(struct neighbourhood *n, uint32_t site, uint32_t stack, uint32_t *list)
{
	const char *function = n->view->request->symbol;
	bool called = stack < n->list_of_stack.count;
	uint32_t caller = called ? n->profile->stacks.items[stack].site : END;

	*list = called ? n->list_of_stack.items[stack] : END;
	if (called && n->in_function[caller] &&
	    !link_once(n, list, PDX_ROLE_CALLEE, name_at(n, site)))
		return false;
	if (!n->in_function[site])
		return true;
	return link_once(n, list, PDX_ROLE_FUNCTION, function) &&
	       (called ? link_once(n, list, PDX_ROLE_CALLER, name_at(n, caller))
		       : link_once(n, list, PDX_ROLE_OUTERMOST, function));
}

static bool add_entry(struct neighbourhood *n, const struct pdx_entry *entry)
{
	bool cut = pdx_unwinding_stopped(n->profile->contexts.items[entry->context].stack_end);
	size_t shared_links = n->links.count;
	uint32_t list;

	if (!link_site(n, entry->site, entry->stack, &list))
		return false;
	for (; list != END; list = n->links.items[list].next) {
		struct found_neighbour *neighbour =
			pdx_map_at(&n->found, n->links.items[list].neighbour);

		if (cut && neighbour->key.role == PDX_ROLE_OUTERMOST) {
			if (!(neighbour = meet(n, PDX_ROLE_CALLER, PDX_CUT_FRAME)))
				return false;
			neighbour->lacks_calls = true;
		}
		pdx_amount_add(&neighbour->amount,
			       pdx_cost_of_entry(&n->view->cost, n->profile, entry));
	}
	if (n->in_function[entry->site])
		pdx_amount_add(&n->view->self,
			       pdx_cost_of_entry(&n->view->cost, n->profile, entry));
	n->links.count = shared_links;
	return true;
}

static bool add_stacks(struct neighbourhood *n)
{
	uint32_t list;

	pdx_vec_each (stack, &n->profile->stacks)
		if (!link_site(n, stack->site, stack->caller, &list) ||
		    !pdx_vec_push(&n->list_of_stack, list))
			return false;
	pdx_vec_each (entry, &n->profile->entries)
		if (pdx_cost_applies(&n->view->cost, n->profile, entry) && !add_entry(n, entry))
			return false;
	return true;
}

static bool add_calls(struct found_neighbour *neighbour, const struct pdx_profile_edge *edge,
		      uint64_t calls)
{
	if (!neighbour)
		return false;
	neighbour->calls += calls;
	if (!pdx_branch_is_near_call(edge->kind))
		neighbour->tail_calls += calls;
	return true;
}

static bool add_edges(struct neighbourhood *n, const struct pdx_measure *measure)
{
	const struct pdx_profile *profile = n->profile;

	pdx_vec_each (edge, &profile->edges) {
		uint64_t calls = measure->of_edge(profile, edge);

		if (!calls || profile->sites.items[edge->to].unselected)
			continue;
		if (n->in_function[edge->to] &&
		    !(add_calls(meet(n, PDX_ROLE_FUNCTION, n->view->request->symbol), edge,
				calls) &&
		      add_calls(meet(n, PDX_ROLE_CALLER, name_at(n, edge->from)), edge, calls)))
			return false;
		if (n->in_function[edge->from] &&
		    !add_calls(meet(n, PDX_ROLE_CALLEE, name_at(n, edge->to)), edge, calls))
			return false;
	}
	return true;
}

/* The profile may lack edges into code that is not selected. Returns whether the function is. */
static bool doubt_unselected(struct neighbourhood *n)
{
	bool whole = true;

	for (uint32_t i = 0; i < n->profile->sites.count; i++) {
		if (!n->profile->sites.items[i].unselected)
			continue;

		struct found_neighbour *callee = pdx_map_find(
			&n->found, &(struct neighbour_key){ name_at(n, i), PDX_ROLE_CALLEE });

		if (callee)
			callee->lacks_calls = true;
		whole &= !n->in_function[i];
	}
	return whole;
}

static int compare_neighbours(const void *left, const void *right, void *view)
{
	const struct pdx_neighbour *a = left, *b = right;
	int order = PDX_COMPARE(a->role, b->role);

	order = order ? order : pdx_calls_order(view, a->amount, b->amount);
	order = order ? order : PDX_COMPARE(b->calls, a->calls);
	return order ? order : strcmp(a->name, b->name);
}

static bool publish(struct neighbourhood *n, bool has_edges)
{
	struct pdx_calls_view *view = n->view;
	bool whole = doubt_unselected(n);

	pdx_map_each (struct found_neighbour, found, &n->found) {
		struct pdx_neighbour row = { .role = (enum pdx_call_role)found->key.role,
					     .name = found->key.name,
					     .amount = found->amount };

		row.has_calls = has_edges && !found->lacks_calls &&
				row.role != PDX_ROLE_OUTERMOST &&
				(whole || row.role == PDX_ROLE_CALLEE);
		row.calls = row.has_calls ? found->calls : 0;
		row.tail_calls = row.has_calls ? found->tail_calls : 0;
		if ((row.amount.count || row.amount.weight || row.calls) &&
		    !pdx_vec_push(&view->neighbours, row))
			return false;
	}
	if (!view->neighbours.count)
		return true;
	qsort_r(view->neighbours.items, view->neighbours.count, sizeof(struct pdx_neighbour),
		compare_neighbours, view);
	/* Only its tail calls are left if the filters select nothing of the function. */
	if (view->neighbours.items->role != PDX_ROLE_FUNCTION)
		view->neighbours.count = 0;
	return true;
}

enum pdx_status pdx_calls_find_neighbours(struct pdx_calls_view *view,
					  const struct pdx_measure *calls, struct pdx_error *err)
{
	const struct pdx_profile *profile = view->profile;
	struct neighbourhood n = {
		.view = view,
		.profile = profile,
		.in_function = calloc(profile->sites.count + 1, sizeof(*n.in_function)),
		.found = PDX_MAP(struct found_neighbour),
	};

	for (size_t i = 0; n.in_function && i < profile->sites.count; i++)
		n.in_function[i] =
			pdx_site_is_called(&profile->sites.items[i], view->request->symbol);

	bool done = n.in_function && add_stacks(&n) && (!calls || add_edges(&n, calls)) &&
		    publish(&n, calls);

	free(n.in_function);
	pdx_map_fini(&n.found);
	pdx_vec_fini(&n.links);
	pdx_vec_fini(&n.list_of_stack);
	return done ? PDX_OK : pdx_fail_memory(err);
}
