#include "analysis/bandwidth/tables.h"

#define NAMES(stem, title, heading) \
	{ \
		stem, stem "_mib", stem "_mib_s", stem "_share", title, heading \
	}

const struct pdx_traffic_name pdx_traffic_names[PDX_SYSTEM_ROLES] = {
	NAMES("read", "DRAM read", "DramReadBW"),
	NAMES("write", "DRAM write", "DramWriteBW"),
	NAMES("combined", "DRAM read+write", "DramCombinedBW"),
	NAMES("pmem_read", "PMEM read", "PmemReadBW"),
	NAMES("pmem_write", "PMEM write", "PmemWriteBW"),
	NAMES("mcdram_read", "MCDRAM read", "McdramReadBW"),
	NAMES("mcdram_write", "MCDRAM write", "McdramWriteBW"),
};

enum {
	COLUMN_CLOCK,
	COLUMN_END,
	COLUMN_SECONDS,
	COLUMN_SCOPE,
	COLUMN_PID,
	COLUMN_NAME,
	COLUMN_RATES,
	COLUMN_SHARES = COLUMN_RATES + PDX_SYSTEM_ROLES,
	COLUMN_ESTIMATED = COLUMN_SHARES + PDX_TASK_ROLES,
	COLUMN_MULTIPLEXED,
	COLUMN_INCOMPLETE,
	COLUMNS,
};

static enum pdx_status add_columns(struct pdx_table *table, struct pdx_error *err)
{
	struct pdx_column columns[COLUMNS] = {
		[COLUMN_CLOCK].name = "started",
		[COLUMN_END].name = "end_seconds",
		[COLUMN_SECONDS].name = "seconds",
		[COLUMN_SCOPE].name = "scope",
		[COLUMN_PID].name = "pid",
		[COLUMN_NAME].name = "name",
		[COLUMN_ESTIMATED].name = "write_estimated",
		[COLUMN_MULTIPLEXED].name = "multiplexed",
		[COLUMN_INCOMPLETE].name = "incomplete",
	};

	for (size_t role = 0; role < PDX_SYSTEM_ROLES; role++)
		columns[COLUMN_RATES + role].name = pdx_traffic_names[role].rate;
	for (size_t kind = 0; kind < PDX_TASK_ROLES; kind++)
		columns[COLUMN_SHARES + kind].name = pdx_traffic_names[pdx_system_role(kind)].share;
	return pdx_table_add_columns(table, columns, COLUMNS, err);
}

static struct pdx_cell text_cell(const char *text)
{
	return text && *text ? PDX_TEXT_CELL(text) : PDX_EMPTY_CELL;
}

static struct pdx_cell flag_cell(bool flag)
{
	return PDX_TEXT_CELL(flag ? "true" : "false");
}

static struct pdx_cell pid_cell(int64_t pid)
{
	return pid == PDX_NO_TID ? PDX_EMPTY_CELL : PDX_ID_CELL(pid);
}

static void fill_task(const struct pdx_task_bandwidth *task, struct pdx_cell cells[COLUMNS])
{
	cells[COLUMN_SCOPE] = PDX_TEXT_CELL("task");
	cells[COLUMN_PID] = pid_cell(task->task.tid);
	cells[COLUMN_NAME] = text_cell(task->task.name);
	cells[COLUMN_ESTIMATED] = flag_cell(!isnan(task->rates[PDX_OF_DRAM_WRITE]));
	for (size_t role = 0; role < PDX_SYSTEM_ROLES; role++)
		cells[COLUMN_RATES + role] = PDX_EMPTY_CELL;
	for (size_t kind = 0; kind < PDX_TASK_ROLES; kind++) {
		cells[COLUMN_RATES + pdx_system_role(kind)] =
			pdx_measured_cell(PDX_CELL_REAL, task->rates[kind]);
		cells[COLUMN_SHARES + kind] = pdx_measured_cell(PDX_CELL_SHARE, task->shares[kind]);
	}
}

enum pdx_status pdx_interval_add_rows(const struct pdx_interval *interval, struct pdx_table *table,
				      struct pdx_error *err)
{
	struct pdx_cell cells[COLUMNS] = {
		[COLUMN_CLOCK] = text_cell(interval->when.clock),
		[COLUMN_END] = pdx_measured_cell(PDX_CELL_REAL, interval->when.end),
		[COLUMN_SECONDS] = PDX_REAL_CELL(interval->when.seconds),
		[COLUMN_SCOPE] = PDX_TEXT_CELL("system"),
		[COLUMN_ESTIMATED] = flag_cell(false),
		[COLUMN_MULTIPLEXED] = flag_cell(interval->running < 1),
		[COLUMN_INCOMPLETE] = flag_cell(interval->incomplete),
	};

	if (!table->columns.count)
		PDX_TRY(add_columns(table, err));
	for (enum pdx_role role = 0; role < PDX_SYSTEM_ROLES; role++)
		cells[COLUMN_RATES + role] =
			pdx_measured_cell(PDX_CELL_REAL, pdx_interval_rate(interval, role));
	PDX_TRY(pdx_table_add_row(table, cells, err));
	pdx_vec_each (task, &interval->tasks) {
		fill_task(task, cells);
		PDX_TRY(pdx_table_add_row(table, cells, err));
	}
	return PDX_OK;
}

static void write_pid(struct pdx_json *json, int64_t pid)
{
	struct pdx_cell cell = pid_cell(pid);

	pdx_json_cell(json, "pid", &cell);
}

static void write_task(const struct pdx_task_bandwidth *task, struct pdx_json *json)
{
	pdx_json_row(json, NULL);
	write_pid(json, task->task.tid);
	pdx_json_string(json, "name", task->task.name);
	for (size_t kind = 0; kind < PDX_TASK_ROLES; kind++) {
		const struct pdx_traffic_name *names = &pdx_traffic_names[pdx_system_role(kind)];

		pdx_json_real(json, names->rate, task->rates[kind]);
		pdx_json_real(json, names->share, task->shares[kind]);
	}
	pdx_json_bool(json, "write_estimated", !isnan(task->rates[PDX_OF_DRAM_WRITE]));
	pdx_json_end_object(json);
}

void pdx_interval_write_json(const struct pdx_interval *interval, struct pdx_json *json)
{
	const struct pdx_interval_info *when = &interval->when;

	pdx_json_object(json, NULL);
	pdx_json_string(json, "started", *when->clock ? when->clock : NULL);
	if (when->end < 9e9)
		pdx_json_signed(json, "end_time", llround(when->end * 1e9));
	else
		pdx_json_null(json, "end_time");
	pdx_json_real(json, "seconds", when->seconds);
	write_pid(json, when->pid);
	for (enum pdx_role role = 0; role < PDX_SYSTEM_ROLES; role++) {
		pdx_json_real(json, pdx_traffic_names[role].amount, interval->mib[role]);
		pdx_json_real(json, pdx_traffic_names[role].rate,
			      pdx_interval_rate(interval, role));
	}
	pdx_json_bool(json, "multiplexed", interval->running < 1);
	pdx_json_real(json, "running", interval->running);
	pdx_json_bool(json, "incomplete", interval->incomplete);
	pdx_json_array(json, "tasks");
	pdx_vec_each (task, &interval->tasks)
		write_task(task, json);
	pdx_json_end_array(json);
	pdx_json_end_object(json);
}
