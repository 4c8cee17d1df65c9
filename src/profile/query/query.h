/* A question about an input: what to select, what to count of it, and how to add that up. */
#ifndef PDX_PROFILE_QUERY_QUERY_H
#define PDX_PROFILE_QUERY_QUERY_H

#include "profile/query/group.h"
#include "pt/count/count.h"
#include "recording/stream.h"

/* Zeroed, it asks for the default event, whole. What it points to is borrowed. */
struct pdx_query {
	struct pdx_filter filter;     /* a shallow copy */
	struct pdx_grouping grouping; /* its metrics come from the names below, by running it */
	struct pdx_names metrics;     /* lists as for --metrics */
	unsigned details;	      /* enum pdx_detail, beyond what the grouping needs */
	bool to_be_saved;	      /* keep every context apart, and names as they are */

	/*
	 * Every event that passes the filter and has samples or branches. Else those that the
	 * metrics name, or failing that the trace, or failing that the first.
	 */
	bool all_events;
	bool one_event;	    /* keep to that even if the filter names several events */
	bool only_estimate; /* that event or none, for a view that has another as its main one */
	bool without_trace, damage_known; /* see struct pdx_timeline_request for the second */
	bool without_gaps;		  /* the caller says itself what stayed unresolved */
	bool explain_emptiness;		  /* warn if nothing was counted */

	/* Takes what is amiss with lifted code. If NULL, the input does, but for a query beside. */
	struct pdx_diagnostics *guest_diags;
	bool beside;

	/* A name as for --through. From a trace with times and stacks, its calls are timed. */
	const char *timed_function;

	enum pdx_pt_engine engine;
	unsigned threads;
	struct pdx_progress progress;

	/* These share the pass over the records. Further queries have the same filter. */
	const struct pdx_consumer *consumers;
	struct pdx_query *next;

	unsigned implied;	    /* details that are counted only for the sake of others */
	struct pdx_profile profile; /* the result */
};

/* As --children. The filter's binaries and symbols then choose rows, and drop no entry. */
static inline void pdx_query_charge_callers(struct pdx_query *query)
{
	query->details |= PDX_DETAIL_STACKS | (query->filter.symbols.count ? PDX_DETAIL_SYMBOL : 0);
	query->grouping.children = true;
	query->grouping.dsos = query->filter.dsos;
	query->grouping.symbols = query->filter.symbols;
	query->filter.dsos = query->filter.symbols = (struct pdx_names){ 0 };
}

/* A query to share the pass of another. It leaves it to that one to say what is amiss. */
static inline struct pdx_query pdx_query_beside(const struct pdx_query *main, unsigned details)
{
	return (struct pdx_query){ .filter = main->filter,
				   .details = details,
				   .one_event = main->one_event,
				   .without_trace = true,
				   .damage_known = true,
				   .without_gaps = true,
				   .beside = true,
				   .threads = main->threads,
				   .progress = main->progress };
}

static inline struct pdx_query pdx_query_for_estimate(const struct pdx_query *main,
						      unsigned details)
{
	struct pdx_query query = pdx_query_beside(main, details);

	query.only_estimate = true;
	return query;
}

static inline void pdx_query_fini(struct pdx_query *query)
{
	pdx_profile_fini(&query->profile);
}

#endif
