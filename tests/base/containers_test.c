#include "base/arena.h"
#include "base/diagnostics.h"
#include "base/map.h"
#include "base/sort.h"
#include "base/strings.h"
#include "base/tree.h"
#include "support/run.h"

struct pair {
	uint32_t key;
	uint32_t value;
};

/* A plain array over a small range of keys says what the map must hold. */
Test(map, agrees_with_an_array_through_insertions_and_removals)
{
	enum { KEYS = 512 };
	struct pdx_map map = PDX_MAP(struct pair);
	uint32_t expected[KEYS] = { 0 };
	unsigned seed = 1;
	size_t present = 0;

	for (uint32_t step = 1; step < 50000; step++) {
		uint32_t key = rand_r(&seed) % KEYS;
		const struct pair *found = pdx_map_find(&map, &key);
		bool added;

		cr_assert_eq(found ? found->value : 0, expected[key], "step %u", step);
		present -= expected[key] != 0;
		if (rand_r(&seed) % 3) {
			struct pair *pair = pdx_map_insert(&map, &key, &added);

			cr_assert_eq(added, !expected[key]);
			cr_assert_eq(pair->value, expected[key]);
			pair->value = expected[key] = step;
			present++;
		} else {
			pdx_map_remove(&map, &key);
			expected[key] = 0;
		}
		cr_assert_eq(map.count, present);
	}
	pdx_map_fini(&map);
}

Test(map, keeps_the_order_of_insertion)
{
	struct pdx_map map = PDX_MAP(struct pair);
	uint32_t next = 1000;

	for (uint32_t key = 1000; key > 0; key--)
		cr_assert_not_null(pdx_map_insert(&map, &key, NULL));
	pdx_map_each (struct pair, pair, &map)
		cr_assert_eq(pair->key, next--);
	cr_expect_eq(next, 0);
	pdx_map_fini(&map);
}

Test(strings, equal_texts_are_one_pointer)
{
	struct pdx_strings strings = { 0 };
	const char *first = pdx_intern(&strings, "main");

	for (int i = 0; i < 1000; i++)
		pdx_intern(&strings, formatted("name%d", i));
	cr_expect_eq(pdx_intern_bytes(&strings, "mainly", 4), first);
	cr_expect_eq(pdx_strings_count(&strings), 1001);
	cr_expect_str_eq(pdx_strings_at(&strings, 8), "name7");
	cr_expect_eq(pdx_interned_number(pdx_intern(&strings, "")), 1001);
	pdx_strings_fini(&strings);
}

Test(arena, refuses_a_size_that_wraps)
{
	struct pdx_arena arena = { 0 };

	cr_expect_null(pdx_arena_alloc(&arena, SIZE_MAX / 4 + 2, 4));
	cr_expect_not_null(pdx_arena_alloc(&arena, 0, 4));
	pdx_arena_fini(&arena);
}

Test(diagnostics, say_each_thing_once_and_remember_a_loss)
{
	struct pdx_diagnostics diags = { 0 };
	char copy[] = "chosen";

	pdx_diagnose(&diags, PDX_SEVERITY_INFO, SAVED_NOTE, .detail = "chosen");
	pdx_diagnose(&diags, PDX_SEVERITY_INFO, SAVED_NOTE, .detail = copy);
	cr_expect_eq(diags.set.count, 1);
	cr_expect_not(diags.partial);
	pdx_diagnose(&diags, PDX_SEVERITY_LOSS, SAVED_NOTE, .detail = "lost");
	cr_expect(diags.partial);
	pdx_diagnostics_fini(&diags);
}

struct card {
	uint64_t keys[2];
	size_t dealt;
};

static uint64_t card_key(const void *item, unsigned level)
{
	return ((const struct card *)item)->keys[level];
}

static int compare_cards(const void *left, const void *right)
{
	const struct card *a = left, *b = right;
	int order = PDX_COMPARE(a->keys[0], b->keys[0]);

	order = order ? order : PDX_COMPARE(a->keys[1], b->keys[1]);
	return order ? order : PDX_COMPARE(a->dealt, b->dealt);
}

Test(sort, agrees_with_qsort_and_keeps_ties_in_order)
{
	static const uint64_t masks[] = { 0, 1, 0x8000000000000003, 0x00ffe00000000800,
					  UINT64_MAX };
	struct card cards[500], expected[PDX_COUNT(cards)];

	for (size_t round = 0; round < 2 * PDX_COUNT(masks) * PDX_COUNT(masks); round++) {
		size_t pair = round / 2, count = round % 2 ? PDX_COUNT(cards) : 40;

		for (size_t i = 0; i < count; i++)
			expected[i] = cards[i] = (struct card){
				{ pdx_hash_add(1, i) & masks[pair / PDX_COUNT(masks)],
				  pdx_hash_add(1000, i) & masks[pair % PDX_COUNT(masks)] },
				i
			};
		qsort(expected, count, sizeof(*cards), compare_cards);
		cr_assert(pdx_sort(cards, count, sizeof(*cards), 2, card_key));
		cr_expect_arr_eq(cards, expected, count * sizeof(*cards), "round %zu", round);
	}
}

Test(tree, numbers_its_nodes_as_a_map_of_them_does)
{
	PDX_CLEANUP(pdx_tree_fini) struct pdx_tree tree = { 0 };
	PDX_CLEANUP(pdx_map_fini)
	struct pdx_map nodes = { .key_size = sizeof(struct pdx_tree_node),
				 .entry_size = sizeof(struct pdx_tree_node) };
	uint32_t node = PDX_TREE_ROOT;
	size_t wrong = 0;

	for (uint64_t i = 0; i < 20000; i++) {
		struct pdx_tree_node child = { (uint32_t)(pdx_hash_add(1, i) % 3), node };
		bool added;
		uint32_t expected = pdx_map_index(&nodes, pdx_map_insert(&nodes, &child, &added));

		wrong += pdx_tree_has_child(&tree, node, child.label) == added;
		wrong += !pdx_tree_enter(&tree, &node, child.label) || node != expected;
		node = pdx_hash_add(2, i) % 8 ? node : PDX_TREE_ROOT;
	}
	cr_expect_eq(wrong, 0);
	cr_assert_eq(tree.nodes.count, nodes.count);
	cr_expect_arr_eq(tree.nodes.items, nodes.entries, nodes.count * nodes.entry_size);
}
