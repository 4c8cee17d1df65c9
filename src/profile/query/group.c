/*
 * Keys are evaluated once for each context and each site. Those with equal values form a class, and
 * a row is a pair of a context class and a site class, so an entry costs one small look-up.
 */
#include "profile/query/group.h"

#include "output/real.h"

#define END UINT32_MAX

/* A class is an array of these, with one for each key and a last one for the event. */
struct value {
	uint64_t type, bits;
};

struct row {
	struct row_key {
		uint32_t context_class, site_class;
	} key;
	struct pdx_amount amount, self;
	uint32_t site;
};

/* The distinct classes on a stack, as a list that shares its tail with the caller's. */
struct link {
	uint32_t site_class, site, next;
};

struct event_number {
	struct event_key {
		const char *name;
		uint64_t traced;
	} key;
};

struct grouper {
	const struct pdx_profile *profile;
	struct pdx_groups *groups;
	struct pdx_map events, context_classes, site_classes, rows;
	PDX_VEC(uint32_t) class_of_context, class_of_site, list_of_stack;
	PDX_VEC(uint32_t) class_of_frame, first_outer; /* of the outer frames of each site */
	PDX_VEC(struct link) links;
};

double pdx_amount_share(struct pdx_amount part, struct pdx_amount whole)
{
	return whole.weight ? pdx_share(part.weight, whole.weight)
			    : pdx_share(part.count, whole.count);
}

static struct value value_of(struct pdx_cell cell)
{
	if (cell.type == PDX_CELL_EMPTY)
		cell = pdx_unknown_cell();
	return (struct value){ cell.type, cell.count };
}

static bool number_class(struct pdx_map *classes, const struct value *values, uint32_t *number)
{
	const void *class = pdx_map_insert(classes, values, NULL);

	*number = class ? pdx_map_index(classes, class) : END;
	return class;
}

static bool number_events(struct grouper *g)
{
	pdx_vec_each (event, &g->profile->events) {
		struct event_key key = { event->name, event->traced };
		struct pdx_group_event merged = { .name = event->name, .traced = event->traced };
		bool added;
		const struct event_number *number = pdx_map_insert(&g->events, &key, &added);

		if (!number || (added && !pdx_vec_push(&g->groups->events, merged)))
			return false;
	}
	return true;
}

static bool classify_contexts(struct grouper *g)
{
	const struct pdx_keys *keys = &g->groups->keys;
	struct value values[PDX_MOST_KEYS + 1] = { 0 };

	pdx_vec_each (context, &g->profile->contexts) {
		const struct pdx_profile_event *event = &g->profile->events.items[context->event];
		uint32_t class;

		for (size_t i = 0; i < keys->count; i++)
			if (keys->items[i]->of_context)
				values[i] = value_of(keys->items[i]->of_context(context, event));
		values[keys->count].bits = pdx_map_index(
			&g->events, pdx_map_find(&g->events, &(struct event_key){ event->name,
										  event->traced }));
		if (!number_class(&g->context_classes, values, &class) ||
		    !pdx_vec_push(&g->class_of_context, class))
			return false;
	}
	return true;
}

static bool classify_frame(struct grouper *g, const struct pdx_site *site, uint32_t depth,
			   uint32_t *class)
{
	static const struct pdx_frame no_frame;
	const struct pdx_keys *keys = &g->groups->keys;
	const struct pdx_frame *frame =
		site->frame_count ? &g->profile->frames.items[site->first_frame + depth]
				  : &no_frame;
	struct value values[PDX_MOST_KEYS + 1];

	for (size_t i = 0; i <= keys->count; i++)
		values[i] = i < keys->count && keys->items[i]->of_site
				    ? value_of(keys->items[i]->of_site(site, frame))
				    : (struct value){ 0 };
	return number_class(&g->site_classes, values, class);
}

static bool classify_sites(struct grouper *g)
{
	bool outer = g->groups->children && pdx_keys_details(&g->groups->keys) & PDX_DETAIL_FRAMES;
	uint32_t class;

	if (!pdx_vec_push(&g->first_outer, 0))
		return false;
	pdx_vec_each (site, &g->profile->sites) {
		if (!classify_frame(g, site, 0, &class) || !pdx_vec_push(&g->class_of_site, class))
			return false;
		for (uint32_t depth = 1; outer && depth < site->frame_count; depth++)
			if (!classify_frame(g, site, depth, &class) ||
			    !pdx_vec_push(&g->class_of_frame, class))
				return false;
		if (!pdx_vec_push(&g->first_outer, (uint32_t)g->class_of_frame.count))
			return false;
	}
	return true;
}

static bool link_once(struct grouper *g, uint32_t *list, uint32_t class, uint32_t site)
{
	for (uint32_t at = *list; at != END; at = g->links.items[at].next)
		if (g->links.items[at].site_class == class)
			return true;
	if (g->links.count == END || !pdx_vec_push(&g->links, (struct link){ class, site, *list }))
		return false;
	*list = (uint32_t)g->links.count - 1;
	return true;
}

/* The list of a site on top of a stack. */
static bool link_site(struct grouper *g, uint32_t site, uint32_t stack, uint32_t *list)
{
	*list = stack < g->list_of_stack.count ? g->list_of_stack.items[stack] : END;
	for (uint32_t i = g->first_outer.items[site]; i < g->first_outer.items[site + 1]; i++)
		if (!link_once(g, list, g->class_of_frame.items[i], site))
			return false;
	return link_once(g, list, g->class_of_site.items[site], site);
}

static bool link_stacks(struct grouper *g)
{
	uint32_t list;

	pdx_vec_each (stack, &g->profile->stacks)
		if (!link_site(g, stack->site, stack->caller, &list) ||
		    !pdx_vec_push(&g->list_of_stack, list))
			return false;
	return true;
}

static struct row *find_row(struct grouper *g, struct row_key key, uint32_t site)
{
	bool added;
	struct row *row = pdx_map_insert(&g->rows, &key, &added);

	if (row && (added || site < row->site))
		row->site = site;
	return row;
}

static bool charge_callers(struct grouper *g, const struct pdx_entry *entry, uint32_t context_class)
{
	size_t shared_links = g->links.count;
	uint32_t list;

	if (!link_site(g, entry->site, entry->stack, &list))
		return false;
	for (; list != END; list = g->links.items[list].next) {
		const struct link *link = &g->links.items[list];
		struct row *row = find_row(g, (struct row_key){ context_class, link->site_class },
					   link->site);

		if (!row)
			return false;
		pdx_amount_add(&row->amount, (struct pdx_amount){ entry->count, entry->weight });
	}
	g->links.count = shared_links;
	return true;
}

static bool add_entries(struct grouper *g)
{
	pdx_vec_each (entry, &g->profile->entries) {
		struct row_key key = { g->class_of_context.items[entry->context],
				       g->class_of_site.items[entry->site] };
		struct row *row = find_row(g, key, entry->site);

		if (!row)
			return false;
		pdx_amount_add(&row->self, (struct pdx_amount){ entry->count, entry->weight });
		if (!g->groups->children)
			row->amount = row->self;
		else if (!charge_callers(g, entry, key.context_class))
			return false;
	}
	return true;
}

static bool publish_row(struct grouper *g, const struct row *row)
{
	struct pdx_groups *groups = g->groups;
	size_t count = groups->keys.count;
	const struct value *context = pdx_map_at(&g->context_classes, row->key.context_class);
	const struct value *site = pdx_map_at(&g->site_classes, row->key.site_class);
	struct pdx_cell *cells = pdx_arena_alloc(&groups->arena, count + 1, sizeof(*cells));
	uint32_t event = (uint32_t)context[count].bits;

	if (!cells)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct value value = groups->keys.items[i]->of_site ? site[i] : context[i];

		cells[i].type = (enum pdx_cell_type)value.type;
		cells[i].count = value.bits;
	}
	pdx_amount_add(&groups->events.items[event].total, row->self);
	groups->events.items[event].row_count++;
	return pdx_vec_push(&groups->rows,
			    (struct pdx_group){ cells, row->amount, row->self, event, row->site });
}

/* The values of a row end with an empty cell. */
static int compare_rows(const void *left, const void *right)
{
	const struct pdx_group *a = left, *b = right;
	int order = PDX_COMPARE(a->event, b->event);

	order = order ? order : PDX_COMPARE(b->amount.weight, a->amount.weight);
	order = order ? order : PDX_COMPARE(b->amount.count, a->amount.count);
	for (size_t i = 0; !order && a->values[i].type != PDX_CELL_EMPTY; i++)
		order = pdx_cell_compare(&a->values[i], &b->values[i]);
	return order;
}

static bool group(struct grouper *g)
{
	size_t first_row = 0;

	if (!number_events(g) || !classify_contexts(g) || !classify_sites(g) ||
	    (g->groups->children && !link_stacks(g)) || !add_entries(g))
		return false;
	pdx_map_each (struct row, row, &g->rows)
		if (!publish_row(g, row))
			return false;
	pdx_vec_sort(&g->groups->rows, compare_rows);
	pdx_vec_each (event, &g->groups->events) {
		event->first_row = first_row;
		first_row += event->row_count;
	}
	return true;
}

enum pdx_status pdx_profile_group(const struct pdx_profile *profile, const struct pdx_keys *keys,
				  bool children, struct pdx_groups *groups, struct pdx_error *err)
{
	size_t class_size = (keys->count + 1) * sizeof(struct value);
	struct grouper g = {
		.profile = profile,
		.groups = groups,
		.events = PDX_MAP(struct event_number),
		.context_classes = { .key_size = class_size, .entry_size = class_size },
		.site_classes = { .key_size = class_size, .entry_size = class_size },
		.rows = PDX_MAP(struct row),
	};

	*groups = (struct pdx_groups){ .keys = *keys, .children = children };

	bool done = group(&g);

	pdx_map_fini(&g.events);
	pdx_map_fini(&g.context_classes);
	pdx_map_fini(&g.site_classes);
	pdx_map_fini(&g.rows);
	pdx_vec_fini(&g.class_of_context);
	pdx_vec_fini(&g.class_of_site);
	pdx_vec_fini(&g.list_of_stack);
	pdx_vec_fini(&g.class_of_frame);
	pdx_vec_fini(&g.first_outer);
	pdx_vec_fini(&g.links);
	if (!done)
		pdx_groups_fini(groups);
	return done ? PDX_OK : pdx_fail_memory(err);
}

void pdx_groups_fini(struct pdx_groups *groups)
{
	pdx_vec_fini(&groups->events);
	pdx_vec_fini(&groups->rows);
	pdx_arena_fini(&groups->arena);
}
