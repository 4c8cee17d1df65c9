/* The call stacks that a generated program really had, from the generator's steps and from nm. */
#ifndef TESTS_EXPORT_TRUE_STACKS_H
#define TESTS_EXPORT_TRUE_STACKS_H

#include "support/ptsynth/ptsynth.h"

/* For a trace of user code that has no losses and no filter. Both last until the test ends. */
struct true_stacks {
	const char *folded; /* "COMM;OUTER;INNER COUNT" for each instruction's stack, sorted */
	const char *stays;  /* "TID DEPTH FUNCTION" whenever a function is entered; by thread */
};

struct true_stacks true_stacks_of(const struct synth_capture *capture);

/* Adds up the equal stacks of folded lines, and sorts them. */
const char *summed_stacks(const char *folded);

#endif
