/* A capture of a program with two functions, for tests of what happens to whole captures. */
#ifndef SUPPORT_SMALL_RUN_H
#define SUPPORT_SMALL_RUN_H

#include <stdbool.h>
#include <stdint.h>

/* Zero is the default for each member. */
struct small_run {
	unsigned hot, cold;		  /* samples on hot's addps, and on cold's ret */
	uint64_t period;		  /* 1000 */
	const char *event;		  /* "cycles" */
	const char *hot_name, *cold_name; /* "hot" and "cold" */
	bool rebuilt; /* another build of the program, whose code lies elsewhere */
	bool pipe;
};

#define SMALL_RUN_BUILD_ID "aa11223344556677889900112233445566778899"
#define SMALL_RUN_REBUILT_ID "bb11223344556677889900112233445566778899"

/*
 * Writes the capture into the test's scratch directory, and returns its path. The program goes to
 * symfs/opt/demo/app there, or to symfs/opt/demo/new/app if it is the rebuilt one.
 * The samples are a microsecond apart, from 1 ms on, and hot's come first.
 */
const char *write_small_run(const char *name, struct small_run run);

#endif
