/* Bandwidth over time, as SVG. A zeroed plot is empty. */
#ifndef PDX_ANALYSIS_BANDWIDTH_PLOT_H
#define PDX_ANALYSIS_BANDWIDTH_PLOT_H

#include "analysis/bandwidth/bandwidth.h"
#include "base/out.h"

struct pdx_plot_step {
	double start, end;		/* in seconds; runs are drawn one after another */
	double rates[PDX_SYSTEM_ROLES]; /* NaN where not measured */
	bool multiplexed;
};

struct pdx_plot {
	PDX_VEC(struct pdx_plot_step) steps;
	struct pdx_interval_info latest;
	bool of_tasks; /* no memory controller was counted, so the rates are sums over tasks */
};

/* `roles` has a bit for each system role to draw. */
enum pdx_status pdx_plot_add(struct pdx_plot *plot, const struct pdx_interval *interval,
			     unsigned roles, struct pdx_error *err);

/* One svg element, which can stand alone or within HTML. */
void pdx_plot_write(const struct pdx_plot *plot, struct pdx_out *out);
void pdx_plot_fini(struct pdx_plot *plot);

#endif
