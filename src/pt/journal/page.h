/* The journal of one segment, and how words are added to it. */
#ifndef PDX_PT_JOURNAL_PAGE_H
#define PDX_PT_JOURNAL_PAGE_H

#include "pt/journal/journal.h"

struct pdx_pt_page {
	PDX_VEC(uint32_t) words;
	PDX_VEC(struct pdx_pt_stretch) stretches;
};

/* The pace that is being written, which the next timing packet completes. */
struct pdx_pt_open_pace {
	size_t word;
	size_t closed_cycles; /* the word that holds those of the pace before; 0 if there is none */
	uint64_t instructions; /* since then */
	uint64_t cycles, time; /* up to here they are in earlier paces */
};

/* Starts a pace at `at`, which is one of `words`. Returns the word after it. */
static inline uint32_t *pdx_pt_open_pace(struct pdx_pt_open_pace *pace, const uint32_t *words,
					 uint32_t *at)
{
	pace->word = (size_t)(at - words);
	pace->instructions = 0;
	at[PDX_PT_PACE_INSTRUCTIONS] = PDX_PT_PACE | 1;
	at[PDX_PT_PACE_CYCLES] = at[PDX_PT_PACE_NANOSECONDS] = 0;
	return at + PDX_PT_PACE_WORDS;
}

/* It must have instructions. What is too much for it is left to the next. */
static inline void pdx_pt_close_pace(struct pdx_pt_open_pace *pace, uint32_t *words,
				     uint64_t cycles, uint64_t time)
{
	uint32_t *at = words + pace->word;

	cycles = PDX_MIN(cycles - pace->cycles, UINT32_MAX);
	time = PDX_MIN(PDX_MAX(time, pace->time) - pace->time, UINT32_MAX);
	at[PDX_PT_PACE_INSTRUCTIONS] =
		PDX_PT_PACE | (uint32_t)PDX_MIN(pace->instructions, PDX_PT_PACE - 1);
	at[PDX_PT_PACE_CYCLES] = (uint32_t)cycles;
	at[PDX_PT_PACE_NANOSECONDS] = (uint32_t)time;
	pace->closed_cycles = pace->word + PDX_PT_PACE_CYCLES;
	pace->cycles += cycles;
	pace->time += time;
}

#endif
