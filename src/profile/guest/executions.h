/* How often guest instructions ran, inferred from the counts and edges of a traced host. */
#ifndef PDX_PROFILE_GUEST_EXECUTIONS_H
#define PDX_PROFILE_GUEST_EXECUTIONS_H

#include "profile/guest/attribution.h"

/* A host instruction that ran for a guest instruction or block: its location has a line. */
struct pdx_host_instruction {
	const struct pdx_site *site;
	struct pdx_attribution *place;
	uint64_t count;
	uint64_t taken; /* of a conditional branch, if the profile has edges */
	bool selected;	/* a function without such a host is left out of `guests` */
	const struct pdx_site *next_branch; /* set by the inference: where its straight code ends */
};

struct pdx_executed {
	struct pdx_attribution place;
	const struct pdx_site *site; /* a selected one of its function */
	uint64_t executions;
};

struct pdx_executions {
	PDX_VEC(struct pdx_host_instruction) hosts; /* the caller fills this */
	bool has_edges;
	PDX_VEC(struct pdx_executed) guests; /* each that ran, even if it has no host code */
};

/*
 * Fills `guests`, and reorders `hosts`. Host code that ran for a guest instruction that did not is
 * moved to PDX_ENTRY_SPECULATED. False if memory ran out.
 */
bool pdx_executions_infer(struct pdx_executions *executions);
void pdx_executions_fini(struct pdx_executions *executions);

#endif
