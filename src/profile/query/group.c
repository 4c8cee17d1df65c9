/*
 * Keys are evaluated once for each context and each site. Those with equal values form a class, and
 * a row is a pair of a context class and a site class, so an entry costs one small look-up.
 * A key of the caller splits the class of a site further, for each frame in which the site is met.
 */
#include "profile/query/group.h"

#define END UINT32_MAX

/* A class is an array of these, with one for each key and a last one for the event. */
struct value {
	uint64_t type, bits;
};

struct row {
	struct row_key {
		uint32_t context_class, site_class;
	} key;
	uint32_t site;
	struct pdx_amount sums[]; /* for each measure; with children, then the same without them */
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

enum { RECENT_ROWS = 1024, RECENT_CLASS_BITS = 10 };

struct grouper {
	const struct pdx_profile *profile;
	struct pdx_groups *groups;
	struct pdx_map events, context_classes, site_classes, rows;
	PDX_VEC(uint32_t) class_of_context, class_of_site, list_of_stack;
	PDX_VEC(uint32_t) class_of_frame, first_outer; /* of the outer frames of each site */
	PDX_VEC(struct link) links;
	uint32_t recent_rows[RECENT_ROWS]; /* their indices, by the class of the site */
	uint32_t recent_site_classes[1 << RECENT_CLASS_BITS];
	size_t measures, first_self; /* in the sums of a row */
	struct pdx_filter chosen;    /* the sites that get rows; the class of the others is END */
	bool by_caller;
};

static struct value value_of(struct pdx_cell cell)
{
	return (struct value){ cell.type, cell.count };
}

static bool number_class(struct pdx_map *classes, const struct value *values, uint32_t *number)
{
	const void *class = pdx_map_insert(classes, values, NULL);

	*number = class ? pdx_map_index(classes, class) : END;
	return class;
}

/* Many sites share a class, and this spares them the map. */
static inline bool number_site_class(struct grouper *g, const struct value *values,
				     uint32_t *number)
{
	size_t count = g->groups->keys.count;
	uint64_t hash = 0;

	for (size_t i = 0; i < count; i++)
		hash = (hash + values[i].bits) * PDX_LONG_HASH_FACTOR;

	uint32_t *recent = &g->recent_site_classes[hash >> (64 - RECENT_CLASS_BITS)];
	bool same = *recent < g->site_classes.count;
	const struct value *known = same ? pdx_map_at(&g->site_classes, *recent) : values;

	for (size_t i = 0; i < count; i++)
		same &= known[i].type == values[i].type && known[i].bits == values[i].bits;
	if (!same && !number_class(&g->site_classes, values, recent))
		return false;
	*number = *recent;
	return true;
}

/* The events that a row of this one belongs to. Side by side, all are the main one. */
static struct event_key event_key(const struct grouper *g, const struct pdx_profile_event *event)
{
	const struct pdx_measure *main = &g->groups->metrics.measures[0];

	return main->event ? (struct event_key){ main->event, main->traced }
			   : (struct event_key){ event->name, event->traced };
}

static bool number_events(struct grouper *g)
{
	pdx_vec_each (event, &g->profile->events) {
		struct event_key key = event_key(g, event);
		struct pdx_group_event merged = { .name = key.name, .traced = key.traced };
		bool added;
		const struct event_number *number = pdx_map_insert(&g->events, &key, &added);

		if (!number || (added && !pdx_vec_push(&g->groups->events, merged)))
			return false;
	}
	return true;
}

static bool classify(struct grouper *g, const struct pdx_key_subject *subject, uint32_t *class)
{
	const struct pdx_keys *keys = &g->groups->keys;
	bool of_site = subject->site;
	struct value values[PDX_MOST_KEYS + 1];

	for (size_t i = 0; i <= keys->count; i++)
		values[i] = i < keys->count && keys->items[i]->of_site == of_site
				    ? value_of(pdx_key_value(keys->items[i], subject))
				    : (struct value){ 0 };
	if (of_site)
		return number_site_class(g, values, class);

	struct event_key key = event_key(g, subject->event);

	values[keys->count].bits = pdx_map_index(&g->events, pdx_map_find(&g->events, &key));
	return number_class(&g->context_classes, values, class);
}

static bool classify_contexts(struct grouper *g)
{
	pdx_vec_each (context, &g->profile->contexts) {
		struct pdx_key_subject subject = pdx_context_subject(g->profile, context);
		uint32_t class;

		if (!classify(g, &subject, &class) || !pdx_vec_push(&g->class_of_context, class))
			return false;
	}
	return true;
}

static bool classify_frame(struct grouper *g, const struct pdx_site *site, uint32_t depth,
			   uint32_t *class)
{
	struct pdx_key_subject subject = pdx_site_subject(g->profile, site, depth);

	*class = END;
	return (pdx_filter_has_code(&g->chosen) &&
		!pdx_filter_code(&g->chosen, site->dso, site->symbol)) ||
	       classify(g, &subject, class);
}

/* Moves *class to the one that has this site as its caller. */
static bool add_caller(struct grouper *g, uint32_t caller, uint32_t *class)
{
	const struct pdx_keys *keys = &g->groups->keys;
	struct pdx_key_subject subject = { .caller = &g->profile->sites.items[caller] };
	struct value values[PDX_MOST_KEYS + 1];

	if (*class == END)
		return true;
	memcpy(values, pdx_map_at(&g->site_classes, *class), g->site_classes.key_size);
	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i]->of_caller)
			values[i] = value_of(pdx_key_value(keys->items[i], &subject));
	return number_site_class(g, values, class);
}

static inline bool put_on_stack(struct grouper *g, uint32_t stack, uint32_t *class)
{
	return !g->by_caller || stack == PDX_NO_STACK ||
	       add_caller(g, g->profile->stacks.items[stack].site, class);
}

static bool classify_sites(struct grouper *g)
{
	bool outer = g->groups->children &&
		     pdx_keys_details(&g->groups->keys) & (PDX_DETAIL_FRAMES | PDX_DETAIL_GUEST);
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

static bool link_once(struct grouper *g, uint32_t *list, uint32_t class, uint32_t site,
		      uint32_t stack)
{
	if (class == END)
		return true;
	if (!put_on_stack(g, stack, &class))
		return false;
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
		if (!link_once(g, list, g->class_of_frame.items[i], site, stack))
			return false;
	return link_once(g, list, g->class_of_site.items[site], site, stack);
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

static inline struct row *find_row(struct grouper *g, struct row_key key, uint32_t site)
{
	uint32_t *recent = &g->recent_rows[key.site_class % RECENT_ROWS];
	struct row *row = g->rows.count ? pdx_map_at(&g->rows, *recent) : NULL;
	bool added = false;

	if (!row || row->key.site_class != key.site_class ||
	    row->key.context_class != key.context_class) {
		if (!(row = pdx_map_insert(&g->rows, &key, &added)))
			return NULL;
		*recent = pdx_map_index(&g->rows, row);
	}
	if (added || site < row->site)
		row->site = site;
	return row;
}

static void add_sums(const struct grouper *g, struct pdx_amount *sums,
		     const struct pdx_amount *more)
{
	for (size_t i = 0; i < g->measures; i++)
		pdx_amount_add(&sums[i], more[i]);
}

static bool charge_callers(struct grouper *g, const struct pdx_entry *entry, uint32_t context_class,
			   const struct pdx_amount *amounts)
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
		add_sums(g, row->sums, amounts);
	}
	g->links.count = shared_links;
	return true;
}

static bool applies(const struct grouper *g, const struct pdx_measure *measure, uint32_t context)
{
	return pdx_measure_applies(
		measure, &g->profile->events.items[g->profile->contexts.items[context].event]);
}

/* Where a site without a row adds its own amounts. */
static struct pdx_amount *totals_of(const struct grouper *g, uint32_t context_class)
{
	const struct value *context = pdx_map_at(&g->context_classes, context_class);

	return g->groups->events.items[context[g->groups->keys.count].bits].totals;
}

static bool add_entries(struct grouper *g)
{
	const struct pdx_measure *measures = g->groups->metrics.measures;
	struct pdx_amount amounts[PDX_MOST_MEASURES];

	pdx_vec_each (entry, &g->profile->entries) {
		struct row_key key = { g->class_of_context.items[entry->context],
				       g->class_of_site.items[entry->site] };
		struct row *row = NULL;

		if (key.site_class != END && !(put_on_stack(g, entry->stack, &key.site_class) &&
					       (row = find_row(g, key, entry->site))))
			return false;
		for (size_t i = 0; i < g->measures; i++)
			amounts[i] =
				!measures[i].of_edge && applies(g, &measures[i], entry->context)
					? pdx_measure_entry(&measures[i], g->profile, entry)
					: (struct pdx_amount){ 0 };
		add_sums(g, row ? row->sums + g->first_self : totals_of(g, key.context_class),
			 amounts);
		if (g->groups->children && !charge_callers(g, entry, key.context_class, amounts))
			return false;
	}
	return true;
}

/* Adds an edge to the rows of its callers, but for the one that has it already. */
static bool charge_edge_callers(struct grouper *g, const struct pdx_profile_edge *edge,
				struct row_key own, size_t index, struct pdx_amount amount)
{
	for (uint32_t at = g->list_of_stack.items[edge->callers - 1]; at != END;
	     at = g->links.items[at].next) {
		const struct link *link = &g->links.items[at];
		struct row *row = find_row(
			g, (struct row_key){ own.context_class, link->site_class }, link->site);

		if (!row)
			return false;
		if (link->site_class != own.site_class)
			pdx_amount_add(&row->sums[index], amount);
	}
	return true;
}

/* An edge's caller is the site that it leaves. */
static bool add_edges(struct grouper *g, size_t index)
{
	const struct pdx_measure *measure = &g->groups->metrics.measures[index];

	pdx_vec_each (edge, &g->profile->edges) {
		uint64_t value = measure->of_edge(g->profile, edge);

		if (!value || g->profile->sites.items[edge->to].unselected ||
		    !applies(g, measure, edge->context))
			continue;

		struct row_key key = { g->class_of_context.items[edge->context],
				       g->class_of_site.items[edge->to] };
		struct pdx_amount amount = { value, value };
		struct row *row;

		if (key.site_class == END) {
			pdx_amount_add(&totals_of(g, key.context_class)[index], amount);
		} else if ((g->by_caller && !add_caller(g, edge->from, &key.site_class)) ||
			   !(row = find_row(g, key, edge->to))) {
			return false;
		} else {
			pdx_amount_add(&row->sums[index], amount);
			if (g->first_self)
				pdx_amount_add(&row->sums[g->first_self + index], amount);
		}
		if (g->groups->children && edge->callers &&
		    !charge_edge_callers(g, edge, key, index, amount))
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
	const struct pdx_amount *sums = pdx_arena_copy(
		&groups->arena, row->sums, (g->first_self + g->measures) * sizeof(*sums));

	if (!cells || !sums)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct value value = groups->keys.items[i]->of_site ? site[i] : context[i];

		cells[i].type = (enum pdx_cell_type)value.type;
		cells[i].count = value.bits;
	}
	add_sums(g, groups->events.items[event].totals, sums + g->first_self);
	groups->events.items[event].row_count++;
	return pdx_vec_push(&groups->rows, (struct pdx_group){ cells, sums, sums + g->first_self,
							       sums[0], event, row->site });
}

/* The largest first, and a quotient without a divisor last. */
static int compare_metric(const struct pdx_metric *metric, const struct pdx_group *a,
			  const struct pdx_group *b, const struct pdx_amount *totals)
{
	struct pdx_cell left = pdx_metric_cell(metric, a->sums, totals);
	struct pdx_cell right = pdx_metric_cell(metric, b->sums, totals);

	if (left.type != right.type || left.type == PDX_CELL_EMPTY)
		return (left.type == PDX_CELL_EMPTY) - (right.type == PDX_CELL_EMPTY);
	return left.type == PDX_CELL_COUNT ? PDX_COMPARE(right.count, left.count)
					   : PDX_COMPARE(right.real, left.real);
}

/* The values of a row end with an empty cell. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct pdx_groups *groups = context;
	const struct pdx_group *a = left, *b = right;
	int order = PDX_COMPARE(a->event, b->event);

	for (size_t i = 0; groups->metrics.chosen && !order && i < groups->metrics.count; i++)
		order = compare_metric(&groups->metrics.items[i], a, b,
				       groups->events.items[a->event].totals);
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
	for (size_t i = 0; i < g->measures; i++)
		if (g->groups->metrics.measures[i].of_edge && !add_edges(g, i))
			return false;
	for (size_t i = 0; i < g->rows.count; i++)
		if (!publish_row(g, pdx_map_at(&g->rows, i)))
			return false;
	if (g->rows.count)
		qsort_r(g->groups->rows.items, g->rows.count, sizeof(struct pdx_group),
			compare_rows, g->groups);
	pdx_vec_each (event, &g->groups->events) {
		event->first_row = first_row;
		first_row += event->row_count;
	}
	return true;
}

enum pdx_status pdx_profile_group(const struct pdx_profile *profile,
				  const struct pdx_grouping *grouping, struct pdx_groups *groups,
				  struct pdx_error *err)
{
	*groups = (struct pdx_groups){ .keys = grouping->keys,
				       .metrics = grouping->metrics,
				       .children = grouping->children };
	if (!groups->metrics.count)
		pdx_metrics_default(&groups->metrics);

	size_t class_size = (groups->keys.count + 1) * sizeof(struct value);
	size_t measures = groups->metrics.measure_count,
	       first_self = groups->children ? measures : 0;
	struct grouper g = {
		.profile = profile,
		.groups = groups,
		.events = PDX_MAP(struct event_number),
		.context_classes = { .key_size = class_size, .entry_size = class_size },
		.site_classes = { .key_size = class_size, .entry_size = class_size },
		.rows = { .key_size = sizeof(struct row_key),
			  .entry_size = sizeof(struct row) +
					(first_self + measures) * sizeof(struct pdx_amount) },
		.measures = measures,
		.first_self = first_self,
		.chosen = { .dsos = grouping->dsos, .symbols = grouping->symbols },
	};

	for (size_t i = 0; i < groups->keys.count; i++)
		g.by_caller |= groups->keys.items[i]->of_caller;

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

enum pdx_status pdx_profile_group_by(const struct pdx_profile *profile, const char *keys,
				     struct pdx_groups *groups, struct pdx_error *err)
{
	struct pdx_grouping grouping = { 0 };

	PDX_TRY(pdx_keys_parse(&grouping.keys, keys, err));
	return pdx_profile_group(profile, &grouping, groups, err);
}

bool pdx_group_is_known(const struct pdx_groups *groups, const struct pdx_group *row)
{
	for (size_t i = 0; i < groups->keys.count; i++)
		if (!pdx_cell_is_unknown(&row->values[i]))
			return true;
	return false;
}

void pdx_groups_fini(struct pdx_groups *groups)
{
	pdx_vec_fini(&groups->events);
	pdx_vec_fini(&groups->rows);
	pdx_arena_fini(&groups->arena);
}
