/* Address spaces, against a model that keeps every page's owner at every time. */
#include <criterion/criterion.h>

#include "machine/space.h"

enum { PAGES = 96, STEPS = 4500, FORKS = 200 };

static const struct pdx_dso dsos[STEPS + 1];

static uint64_t draw(uint64_t *state, uint64_t limit)
{
	*state = pdx_hash_add(*state, 1);
	return *state % limit;
}

static struct pdx_mapping find(const struct pdx_space *space, uint64_t address, uint64_t time)
{
	struct pdx_mapping found = { .end = UINT64_MAX, .until = UINT64_MAX };

	pdx_space_find(space, address, time, &found);
	return found;
}

/* Maps dsos[time] somewhere, at offsets of 1000 plus the address. */
static void map_at_random(struct pdx_space *space, uint64_t *state, uint64_t time,
			  uint16_t owners[PAGES])
{
	uint64_t start = draw(state, PAGES), length = 1 + draw(state, draw(state, 50) ? 3 : PAGES);
	uint64_t end = PDX_MIN(start + length, PAGES);

	if (!pdx_space_add(space, (struct pdx_space_entry){ start, end, 1000 + start, time,
							    &dsos[time], NULL }))
		cr_assert_fail("out of memory");
	for (uint64_t page = start; page < end; page++)
		owners[page] = time;
}

static bool owns_all(const uint16_t owners[PAGES], const struct pdx_mapping *found)
{
	for (uint64_t page = found->start; page < found->end; page++)
		if (&dsos[owners[page]] != found->dso)
			return false;
	return true;
}

Test(machine_space, any_page_at_any_time)
{
	uint16_t(*owners)[PAGES] = calloc(STEPS + 1, sizeof(*owners));
	struct pdx_space space = { 0 };
	uint64_t state = 1, wrong = 0;

	for (uint64_t time = 1; time <= STEPS; time++) {
		memcpy(owners[time], owners[time - 1], sizeof(*owners));
		map_at_random(&space, &state, time, owners[time]);
	}
	for (int i = 0; i < 50000; i++) {
		uint64_t page = draw(&state, PAGES), time = draw(&state, STEPS + 1);
		struct pdx_mapping found = find(&space, page, time);

		if (!found.dso) {
			wrong += owners[time][page] != 0;
			continue;
		}
		wrong += page < found.start || page >= found.end ||
			 found.file_offset != 1000 + found.start;
		wrong += found.since != owners[time][page] || found.until <= time;
		wrong += !owns_all(owners[PDX_MIN(found.until - 1, STEPS)], &found);
		wrong += found.until <= STEPS && owns_all(owners[found.until], &found);
	}
	cr_expect_eq(wrong, 0);
	pdx_space_fini(&space);
	free(owners);
}

Test(machine_space, a_long_line_of_forks)
{
	struct pdx_space *spaces = calloc(FORKS, sizeof(*spaces));
	uint16_t(*owners)[PAGES] = calloc(FORKS, sizeof(*owners));
	uint64_t state = 2, time = 0, wrong = 0;

	for (size_t i = 0; i < FORKS; i++) {
		if (i) {
			cr_assert(pdx_space_inherit(&spaces[i], &spaces[i - 1]));
			memcpy(owners[i], owners[i - 1], sizeof(*owners));
			map_at_random(&spaces[i - 1], &state, ++time, owners[i - 1]);
		}
		for (uint64_t count = draw(&state, 4); count; count--)
			map_at_random(&spaces[i], &state, ++time, owners[i]);
	}
	for (size_t i = 0; i < FORKS; i++)
		for (uint64_t page = 0; page < PAGES; page++)
			wrong += find(&spaces[i], page, PDX_NO_TIME).dso !=
				 (owners[i][page] ? &dsos[owners[i][page]] : NULL);
	cr_expect_eq(wrong, 0);
	cr_expect_lt(spaces[FORKS - 1].depth, 40);
	for (size_t i = 0; i < FORKS; i++)
		pdx_space_fini(&spaces[i]);
	free(spaces);
	free(owners);
}
