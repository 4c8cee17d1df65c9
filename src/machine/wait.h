/* Why a thread was off the CPU. */
#ifndef PDX_MACHINE_WAIT_H
#define PDX_MACHINE_WAIT_H

enum pdx_wait {
	PDX_WAIT_UNTOLD, /* the thread was running */
	PDX_WAIT_PREEMPTED,
	PDX_WAIT_SLEEPING,
	PDX_WAIT_IO,	  /* the kernel's uninterruptible sleep */
	PDX_WAIT_BLOCKED, /* one of those two */
	PDX_WAIT_ANY,	  /* the capture does not tell */
	PDX_WAITS,
};

/* The value of the key `wait`. NULL if there is none. */
static inline const char *pdx_wait_name(enum pdx_wait wait)
{
	static const char *const names[PDX_WAITS] = {
		[PDX_WAIT_PREEMPTED] = "preempted",
		[PDX_WAIT_SLEEPING] = "sleeping",
		[PDX_WAIT_IO] = "io",
		[PDX_WAIT_BLOCKED] = "blocked",
	};

	return names[wait];
}

#endif
