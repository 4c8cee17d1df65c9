/* Captures together with their ground truth, and what that says about a selection. */
#ifndef PDX_TESTS_CLI_KNOWN_CAPTURE_H
#define PDX_TESTS_CLI_KNOWN_CAPTURE_H

#include "base/error.h"
#include "base/vec.h"
#include "support/ptsynth/basics.h"

#define UNKNOWN "[unknown]"

enum key { PID, TID, CPU, COMM, DSO, SYMBOL, EVENT, CALLER, THROUGH, KEYS };

struct total {
	uint64_t count, weight;
};

/* Samples or instructions that agree in every key. A value that the truth lacks is NULL.
 * That of THROUGH lists the symbols of the stack, each between commas. */
struct fact {
	const char *values[KEYS];
	uint64_t time; /* 0 if the truth lacks it */
	struct total total;
};

struct known_capture {
	const char *name; /* for messages */
	const char *path, *options;
	bool traced, timed;
	size_t event_count;
	uint64_t first_time, last_time; /* of the samples, or roughly of the instructions */

	/* Each list is the whole capture. A trace has one by address, and one by CPU. */
	PDX_VEC(struct fact) facts[2];
};

/* Holds if the key has a value of the comma-separated list, or else matches the glob. */
struct condition {
	enum key key;
	const char *list, *glob;
};

struct selection {
	struct condition conditions[2 * KEYS];
	size_t count;
	uint64_t from, to; /* both inclusive, and both 0 for all times */
	bool rounded;	   /* those two may be a nanosecond off */
};

/* Both write into a folder of $SCRATCH. The options must keep the steps. */
struct known_capture known_trace(const struct synth_options *options);
struct known_capture known_samples(uint64_t seed);
void known_capture_fini(struct known_capture *capture);

/* False if the truth cannot tell. */
bool true_total(const struct known_capture *capture, const struct selection *selection,
		struct total *total);

/* Runs a command that prints a count and a weight. */
struct total measure(const char *command);

#endif
