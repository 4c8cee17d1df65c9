/* The table of bw-report.py, byte for byte, and a like one for the system's totals. */
#include <inttypes.h>

#include "analysis/bandwidth/tables.h"
#include "output/escape.h"

enum { TIME_WIDTH = 8, RATE_WIDTH = 16, PID_WIDTH = 8, NAME_WIDTH = 21, SECONDS_WIDTH = 10 };

/* Beside the bits of the system roles. */
enum { TASK_COLUMNS = 1 << PDX_SYSTEM_ROLES, TOTAL_COLUMNS = 2 << PDX_SYSTEM_ROLES };

/* The last heading is wider than its cells, as it is in the script. */
static const struct {
	const char *headings;
	int rate_width, share_width;
} task_columns[PDX_TASK_ROLES] = {
	{ " TaskDramReadBW DramReadBW%", 15, 12 },
	{ " *TaskDramWriteBW *DramWriteBW%", 17, 14 },
	{ " TaskPmemReadBW PmemReadBW%", 15, 12 },
	{ " *TaskPmemWriteBW *PmemWriteBW%", 15, 12 },
};

static unsigned choose_columns(const struct pdx_interval *interval,
			       const struct pdx_bandwidth_text *text)
{
	unsigned task_pmem = 1U << PDX_TASK_PMEM_READ | 1U << PDX_TASK_PMEM_WRITE;
	unsigned hidden = text->dram ? 0 : PDX_DRAM_ROLES;
	unsigned columns = TASK_COLUMNS | 1U << PDX_DRAM_READ | 1U << PDX_DRAM_WRITE;

	if (!interval->collected && !interval->tasks.count && !(text->columns & TASK_COLUMNS) &&
	    interval->roles & PDX_ALL_SYSTEM_ROLES)
		return TOTAL_COLUMNS | (interval->roles & PDX_ALL_SYSTEM_ROLES & ~hidden);
	if (text->pmem || (!interval->collected && interval->roles & (task_pmem | PDX_PMEM_ROLES)))
		columns |= PDX_PMEM_ROLES;
	if (!interval->collected)
		columns |= interval->roles & PDX_ALL_SYSTEM_ROLES;
	return columns & ~hidden;
}

static void write_heading(unsigned columns, struct pdx_out *out)
{
	pdx_out_printf(out, "\n%*s", TIME_WIDTH, "Time");
	if (columns & TOTAL_COLUMNS)
		pdx_out_printf(out, "%*s", SECONDS_WIDTH, "Seconds");
	for (size_t role = 0; role < PDX_SYSTEM_ROLES; role++)
		if (columns >> role & 1)
			pdx_out_printf(out, "%*s", RATE_WIDTH, pdx_traffic_names[role].heading);
	if (columns & TASK_COLUMNS) {
		pdx_out_printf(out, "%*s%*s", PID_WIDTH, "TaskPID", NAME_WIDTH, "TaskName");
		for (size_t kind = 0; kind < PDX_TASK_ROLES; kind++)
			if (columns >> pdx_system_role(kind) & 1)
				pdx_out_string(out, task_columns[kind].headings);
	}
	pdx_out_char(out, '\n');
}

/* For a collector's logs, what was not measured is 0 as in the script, and a warning says so. */
static void write_number(const struct pdx_interval *interval, double value, const char *suffix,
			 int width, struct pdx_out *out)
{
	if (isnan(value) && !interval->collected)
		pdx_out_printf(out, "%*s", width, "-");
	else
		pdx_out_printf(out, "%*.1f%s", width - (int)strlen(suffix),
			       isnan(value) ? 0 : value, suffix);
}

static void write_system(const struct pdx_interval *interval, unsigned columns, struct pdx_out *out)
{
	const struct pdx_interval_info *when = &interval->when;

	if (isnan(when->end))
		pdx_out_printf(out, "%*s", TIME_WIDTH,
			       *when->clock || interval->collected ? when->clock : "-");
	else
		pdx_out_printf(out, "%*.*f", TIME_WIDTH, when->end < 1e4 ? 3 : 1, when->end);
	if (columns & TOTAL_COLUMNS)
		pdx_out_printf(out, "%*.*f", SECONDS_WIDTH, when->seconds < 0.01 ? 6 : 3,
			       when->seconds);
	for (enum pdx_role role = 0; role < PDX_SYSTEM_ROLES; role++)
		if (columns >> role & 1)
			write_number(interval, pdx_interval_rate(interval, role), " MiB/s",
				     RATE_WIDTH, out);
}

static void write_task(const struct pdx_interval *interval, const struct pdx_task_bandwidth *task,
		       unsigned columns, struct pdx_out *out)
{
	if (task->task.tid == PDX_NO_TID)
		pdx_out_printf(out, "%*s", PID_WIDTH, "-");
	else
		pdx_out_printf(out, "%*" PRId64, PID_WIDTH, task->task.tid);
	pdx_out_char(out, ' ');
	pdx_write_padded(out, task->task.name ? task->task.name : "-", NAME_WIDTH - 1);
	for (size_t kind = 0; kind < PDX_TASK_ROLES; kind++) {
		if (!(columns >> pdx_system_role(kind) & 1))
			continue;
		write_number(interval, task->rates[kind], " MiB/s", task_columns[kind].rate_width,
			     out);
		write_number(interval, task->shares[kind] * 100, "%",
			     task_columns[kind].share_width, out);
	}
}

static void end_row(const struct pdx_interval *interval, struct pdx_out *out)
{
	if (!interval->collected && interval->running < 1)
		pdx_out_printf(out, "  multiplexed (%.0f%%)", fmin(interval->running * 100, 99));
	if (!interval->collected && interval->incomplete)
		pdx_out_string(out, "  incomplete");
	pdx_out_char(out, '\n');
}

void pdx_interval_write_text(const struct pdx_interval *interval, struct pdx_bandwidth_text *text,
			     struct pdx_out *out)
{
	unsigned columns = choose_columns(interval, text);

	if (columns != text->columns)
		write_heading(columns, out);
	text->columns = columns;
	if (!interval->collected && !interval->tasks.count) {
		write_system(interval, columns, out);
		end_row(interval, out);
	}
	pdx_vec_each (task, &interval->tasks) {
		write_system(interval, columns, out);
		write_task(interval, task, columns, out);
		end_row(interval, out);
	}
}
