/*
 * The virtual machines whose own records `perf inject --guest-data` has added to a capture:
 * which host thread is which virtual CPU, and what that CPU runs now. A zeroed set is empty.
 */
#ifndef PDX_RECORDING_GUESTS_H
#define PDX_RECORDING_GUESTS_H

#include "base/arena.h"
#include "base/map.h"
#include "machine/machine.h"

struct pdx_vcpu {
	int32_t machine_pid, number;
	const struct pdx_task *task; /* has no mappings */
};

struct pdx_guests {
	struct pdx_map vcpus, host_threads, tasks;
	struct pdx_arena arena;
};

/*
 * Takes any record, in time order. *writer is who wrote it, without a task if that is the host.
 * Fails only with PDX_NO_MEMORY.
 */
enum pdx_status pdx_guests_take(struct pdx_guests *guests, const struct pdx_record *record,
				struct pdx_vcpu *writer, struct pdx_error *err);

/* The virtual CPU that a host thread runs, or NULL. */
const struct pdx_vcpu *pdx_guests_run_by(const struct pdx_guests *guests, int32_t tid);

void pdx_guests_fini(struct pdx_guests *guests);

#endif
