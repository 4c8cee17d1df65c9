#include "recording/conveyor.h"

#include <unistd.h>

#include "capture/fixture.h"

enum { ITEMS = 500, NEVER = ITEMS };

/* An item is its number, which the work doubles. Each side is held up now and then. */
struct belt {
	size_t slots[PDX_CONVEYOR_SLOTS];
	size_t worked, emptied, failing;
	bool out_of_order;
};

static bool work(void *context, size_t slot)
{
	struct belt *belt = context;

	if (belt->worked % 101 == 0)
		usleep(2000);
	belt->out_of_order |= belt->slots[slot] != belt->worked;
	belt->slots[slot] *= 2;
	return belt->worked++ != belt->failing;
}

static bool empty(void *context, size_t slot)
{
	struct belt *belt = context;

	if (belt->emptied % 67 == 0)
		usleep(2000);
	cr_assert_eq(belt->slots[slot], 2 * belt->emptied);
	belt->emptied++;
	return true;
}

/* Every 90th item is followed by a change of the machine. */
static enum pdx_status convey(struct belt *belt, unsigned threads)
{
	struct perf_writer *writer = start_capture(NULL, NULL);
	enum pdx_status status = PDX_OK;
	struct pdx_error err;

	for (unsigned time = 1; time <= ITEMS / 90 + 1; time++)
		perf_writer_mmap(writer, AT(1, 1, time),
				 &(struct perf_mmap){ .start = 0x1000, .size = 1, .path = "/a" });
	perf_writer_close(writer);

	struct reading *reading = start_reading(NULL);
	struct pdx_conveyor *conveyor = pdx_conveyor_new(
		reading->machine, threads, (struct pdx_conveyor_steps){ work, empty, belt });

	for (size_t item = 0, slot = 0; item < ITEMS && status == PDX_OK; item++) {
		belt->slots[slot] = item;
		status = pdx_conveyor_pass_on(conveyor, &slot, &err);
		if (item % 90 == 0) {
			cr_assert(next_record(reading));
			cr_expect_eq(belt->worked, PDX_MIN(item, belt->failing) + 1);
		}
	}
	if (status == PDX_OK)
		status = pdx_conveyor_drain(conveyor, &err);
	pdx_conveyor_free(conveyor);
	end_reading(reading);
	return status;
}

Test(conveyor, keeps_the_order_and_works_before_the_machine_changes)
{
	for (unsigned threads = 1; threads <= 3; threads++) {
		struct belt belt = { .failing = NEVER };

		cr_expect_eq(convey(&belt, threads), PDX_OK);
		cr_expect(!belt.out_of_order);
		cr_expect_eq(belt.emptied, ITEMS);
	}
}

Test(conveyor, empties_nothing_from_a_failure_on)
{
	for (unsigned threads = 1; threads <= 2; threads++) {
		struct belt belt = { .failing = 200 };

		cr_expect_eq(convey(&belt, threads), PDX_NO_MEMORY);
		cr_expect_eq(belt.worked, 201);
		cr_expect_leq(belt.emptied, 200);
	}
}
