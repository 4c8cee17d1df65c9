/*
 * Bytes from writers to readers, among endpoints that may later be folded into others.
 *
 * An endpoint is a call or a group. A trace can name a call long before it says whose call that is,
 * so bytes are booked to endpoints as they stand, and folds are followed again at the end.
 */
#ifndef PDX_ANALYSIS_COMM_TRAFFIC_H
#define PDX_ANALYSIS_COMM_TRAFFIC_H

#include "analysis/comm/comm.h"

#define PDX_NO_ENDPOINT UINT32_MAX

enum pdx_endpoint_kind {
	PDX_ENDPOINT_CALL,
	PDX_ENDPOINT_FRAME, /* a call whose number is not known; its own number is a serial one */
	PDX_ENDPOINT_GROUP, /* number is a function's address, a region, a slice or 0 */
};

struct pdx_endpoint {
	struct pdx_endpoint_key {
		int64_t number;
		uint32_t thread, kind;
	} key;
	uint32_t into; /* the endpoint that it was folded into; else itself */
	uint32_t function : 30;
	uint32_t entered : 1; /* an E record declared it */
	uint32_t settled : 1; /* it will not be tested for folding again */
};

struct pdx_traffic {
	struct pdx_map endpoints, pairs;
	size_t compact_at; /* the number of pairs at which to follow folds */
	size_t folds;	   /* since then */
	bool by_reader;	   /* keep what pdx_traffic_reads_less() needs */
	struct pdx_map readers;
};

void pdx_traffic_init(struct pdx_traffic *traffic, bool by_reader);
void pdx_traffic_fini(struct pdx_traffic *traffic);

/* Everything below that can fail does so only with PDX_NO_MEMORY. */

/* Finds or adds an endpoint. */
enum pdx_status pdx_traffic_endpoint(struct pdx_traffic *traffic, struct pdx_endpoint_key key,
				     uint32_t *endpoint, struct pdx_error *err);

static inline struct pdx_endpoint *pdx_endpoint_at(const struct pdx_traffic *traffic,
						   uint32_t endpoint)
{
	return pdx_map_at(&traffic->endpoints, endpoint);
}

enum pdx_status pdx_traffic_add(struct pdx_traffic *traffic, uint32_t writer, uint32_t reader,
				uint64_t bytes, struct pdx_error *err);

/* Credits all of endpoint's traffic to another. Does nothing if endpoint is folded already. */
enum pdx_status pdx_traffic_fold(struct pdx_traffic *traffic, uint32_t endpoint, uint32_t into,
				 struct pdx_error *err);

/* Whether endpoint has so far read less than limit from others than itself and its caller. */
bool pdx_traffic_reads_less(struct pdx_traffic *traffic, uint32_t endpoint, uint32_t caller,
			    uint64_t limit);

/* Says that pdx_traffic_reads_less() will not be asked about endpoint again. */
void pdx_traffic_settle(struct pdx_traffic *traffic, uint32_t endpoint);

/* Fills in the groups and flows of comm. Afterwards only pdx_traffic_fini() may be called. */
enum pdx_status pdx_traffic_finish(struct pdx_traffic *traffic, struct pdx_comm_report *comm,
				   struct pdx_error *err);

#endif
