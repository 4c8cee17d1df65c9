/* Adds places in the guest up into the lists of a report. A false result means no memory. */
#ifndef PDX_ANALYSIS_LIFTED_LISTS_H
#define PDX_ANALYSIS_LIFTED_LISTS_H

#include "analysis/lifted/lifted.h"

struct pdx_lifted_lists {
	struct pdx_lifted *lifted;
	struct pdx_map rows;
};

struct pdx_lifted_lists pdx_lifted_lists_for(struct pdx_lifted *lifted);
void pdx_lifted_lists_fini(struct pdx_lifted_lists *lists);

/* Add the runtime's calls first: the lists with the runtime stay empty without any. */
bool pdx_lifted_add_call(struct pdx_lifted_lists *lists, const struct pdx_guest_place *caller,
			 const char *callee, uint64_t count);
bool pdx_lifted_add_executions(struct pdx_lifted_lists *lists,
			       const struct pdx_guest_executions *executions);

/* host is NULL unless the report is annotated. */
bool pdx_lifted_add_place(struct pdx_lifted_lists *lists, const struct pdx_guest_place *place,
			  const struct pdx_site *host, uint64_t count);
bool pdx_lifted_add_outside(struct pdx_lifted_lists *lists, const char *name, uint64_t count);

/* Hands the rows to the report, in order. */
bool pdx_lifted_publish(struct pdx_lifted_lists *lists);

#endif
