/* The forms that a communication report takes. Each holds the first `top` flows, or all for 0. */
#ifndef PDX_ANALYSIS_COMM_WRITE_H
#define PDX_ANALYSIS_COMM_WRITE_H

#include "analysis/comm/comm.h"
#include "output/table.h"

/* These fill an empty table. A short name is a function's alone, or "thread 2". */
enum pdx_status pdx_comm_flow_table(const struct pdx_comm_report *comm, size_t top,
				    bool short_names, struct pdx_table *table,
				    struct pdx_error *err);
enum pdx_status pdx_comm_usage_table(const struct pdx_comm_report *comm, struct pdx_table *table,
				     struct pdx_error *err);

/* As pinprocess.py writes it: writer, reader and bytes, with CR LF and no header. */
enum pdx_status pdx_comm_write_csv(const struct pdx_comm_report *comm, size_t top,
				   struct pdx_out *out, struct pdx_error *err);

/* Adds the members `groups` and `flows` to an open object. */
enum pdx_status pdx_comm_write_json(const struct pdx_comm_report *comm, size_t top,
				    struct pdx_json *json, struct pdx_error *err);

/* A Graphviz graph, with a cluster for each thread. */
enum pdx_status pdx_comm_write_dot(const struct pdx_comm_report *comm, size_t top,
				   struct pdx_out *out, struct pdx_error *err);

#endif
