#include "recording/stacks/rules.h"

#include <pthread.h>

#include "image/unwind/table.h"

struct image_table {
	const struct pdx_image *key;
	struct pdx_unwind_table *table;
};

struct pdx_rule_store {
	const struct pdx_recording *recording;
	pthread_mutex_t lock; /* over the maps, and the tables in them */
	struct pdx_map tables, rules;
};

static const struct pdx_unwind_rule unknown = { .kind = PDX_RULE_UNKNOWN };
static const struct pdx_unwind_rule no_binary = { .kind = PDX_RULE_NO_BINARY };

struct pdx_rule_store *pdx_rule_store_new(const struct pdx_recording *recording)
{
	struct pdx_rule_store *store = calloc(1, sizeof(*store));

	if (!store)
		return NULL;
	store->recording = recording;
	store->tables = PDX_MAP(struct image_table);
	store->rules = PDX_MAP(struct pdx_cached_rule);
	pthread_mutex_init(&store->lock, NULL);
	return store;
}

void pdx_rule_store_free(struct pdx_rule_store *store)
{
	if (!store)
		return;
	pdx_map_each (struct image_table, each, &store->tables)
		pdx_unwind_table_close(each->table);
	pdx_map_fini(&store->tables);
	pdx_map_fini(&store->rules);
	pthread_mutex_destroy(&store->lock);
	free(store);
}

static const struct pdx_unwind_rule *
find_in_image(struct pdx_rule_store *store, struct pdx_image *image, struct pdx_image_address at)
{
	struct pdx_cached_rule *known = pdx_map_insert(&store->rules, &at, NULL);

	if (!known || known->rule)
		return known ? known->rule : NULL;

	struct image_table *entry = pdx_map_insert(&store->tables, (const void *)&image, NULL);
	const struct pdx_unwind_rule *rule;
	struct pdx_error err;

	if (!entry || (!entry->table && pdx_unwind_table_open(&entry->table, image, &err)) ||
	    pdx_unwind_table_rule(entry->table, at.address, !at.ends_call, &rule, &err))
		return NULL;
	return known->rule = rule;
}

/* JIT code has no file that could be missing. */
static bool is_anonymous(const struct pdx_rule_store *store, const struct pdx_stack_frame *frame,
			 uint64_t moment)
{
	struct pdx_mapping mapping;

	return pdx_machine_mapping(store->recording->machine, frame->mapper,
				   frame->ip - frame->at.ends_call, moment, &mapping) &&
	       mapping.dso->kind == PDX_DSO_ANONYMOUS;
}

const struct pdx_unwind_rule *pdx_rule_store_find(struct pdx_rule_store *store,
						  const struct pdx_stack_frame *frame,
						  uint64_t moment)
{
	const struct pdx_binary *binary =
		pdx_resolver_binary_at(store->recording->resolver, frame->at.binary);

	if (!binary || binary->kernel)
		return &unknown;
	if (!binary->image || !binary->has_code || !pdx_image_elf(binary->image))
		return is_anonymous(store, frame, moment) ? &unknown : &no_binary;
	pthread_mutex_lock(&store->lock);

	const struct pdx_unwind_rule *rule = find_in_image(store, binary->image, frame->at);

	pthread_mutex_unlock(&store->lock);
	return rule;
}
