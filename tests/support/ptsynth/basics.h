/* What every part of the generator uses: time, chance and memory. */
#ifndef SUPPORT_PTSYNTH_BASICS_H
#define SUPPORT_PTSYNTH_BASICS_H

#include "support/blob.h"
#include "support/ptsynth/ptsynth.h"

#define LENGTH(array) (sizeof(array) / sizeof(*(array)))

/*
 * The machine has a 3.0 GHz TSC, a 3.6 GHz core and a 24 MHz crystal. Time is counted in ticks,
 * sixteenths of a core cycle.
 */
enum {
	TICKS_PER_CYCLE = 16,
	TSC_RATIO = 30,
	CORE_RATIO = 36,
	TSC_PER_CTC = 125,
	TICKS_PER_US = TICKS_PER_CYCLE * CORE_RATIO * 100,
	TICKS_PER_CTC = TSC_PER_CTC * TICKS_PER_CYCLE * CORE_RATIO / TSC_RATIO,
	TIME_SHIFT = 31,
	TIME_MULT = 715827883,
};
#define TSC_AT_START UINT64_C(30000000000000) /* on an MTC boundary */
#define TIME_ZERO ((uint64_t)-12345678901)    /* usually negative on real machines too */

static inline uint64_t tsc_at(uint64_t now)
{
	return TSC_AT_START + now * TSC_RATIO / (uint64_t)(CORE_RATIO * TICKS_PER_CYCLE);
}

static inline uint64_t perf_time_at(uint64_t now)
{
	return TIME_ZERO + (uint64_t)((__uint128_t)tsc_at(now) * TIME_MULT >> TIME_SHIFT);
}

/* An MTC packet comes after two to the power of this many ticks of the crystal. */
static inline unsigned mtc_shift(const struct synth_options *options)
{
	return options->frequent_mtc ? 0 : 3;
}

static inline bool has_times(const struct synth_options *options)
{
	return options->cpus || options->sample_time;
}

static inline bool saves_windows(const struct synth_options *options)
{
	return options->snapshots || options->aux_samples;
}

/* Tracing goes on through every switch of task, and through the idle task. */
static inline bool traces_switches(const struct synth_options *options)
{
	return options->system_wide && options->kernel;
}

struct dice {
	uint64_t state;
};

/* SplitMix64, whose streams differ even for neighbouring seeds. */
static inline uint64_t roll_word(struct dice *dice)
{
	uint64_t word = dice->state += UINT64_C(0x9e3779b97f4a7c15);

	word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
	return word ^ word >> 31;
}

/* Both bounds are inclusive. */
static inline uint64_t roll(struct dice *dice, uint64_t low, uint64_t high)
{
	return low + (uint64_t)((__uint128_t)roll_word(dice) * (high - low + 1) >> 64);
}

static inline uint64_t roll_around(struct dice *dice, uint64_t mean)
{
	return roll(dice, mean / 2, mean + mean / 2);
}

static inline bool one_in(struct dice *dice, unsigned count)
{
	return roll(dice, 1, count) == 1;
}

/* A blob that holds an array of `type`. */
#define ITEMS(blob, type) ((type *)(void *)(blob).data)
#define ITEM_COUNT(blob, type) ((blob).size / sizeof(type))

/* Memory that lives as long as the capture. */
struct synth_pool {
	struct blob pointers;
};

void *pool_keep(struct synth_pool *pool, void *memory);
void pool_free(struct synth_pool *pool);
#define pool_new(pool, count, type) ((type *)pool_keep(pool, must_allocate(count, sizeof(type))))
#define pool_format(pool, ...) ((char *)pool_keep(pool, must_format(__VA_ARGS__)))

#endif
