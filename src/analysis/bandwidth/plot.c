#include "analysis/bandwidth/plot.h"

#include <stdio.h>

#include "analysis/bandwidth/tables.h"

enum { WIDTH = 900, HEIGHT = 420, LEFT = 80, RIGHT = 730, TOP = 50, BOTTOM = 365, TICKS = 6 };

/* Okabe and Ito's, which the colour-blind can tell apart. */
static const char *const colours[PDX_SYSTEM_ROLES] = { "#0072b2", "#d55e00", "#000000", "#009e73",
						       "#cc79a7", "#56b4e9", "#e69f00" };

struct axis {
	double step, most;
};

static double sum_over_tasks(const struct pdx_interval *interval, size_t kind)
{
	double sum = pdx_interval_has(interval, PDX_SYSTEM_ROLES + (unsigned)kind) ? 0 : NAN;

	pdx_vec_each (task, &interval->tasks)
		sum += task->rates[kind];
	return sum;
}

enum pdx_status pdx_plot_add(struct pdx_plot *plot, const struct pdx_interval *interval,
			     unsigned roles, struct pdx_error *err)
{
	struct pdx_plot_step step = { .multiplexed = interval->running < 1 };

	/* Each process of a round has its own count of the same system traffic. */
	if (plot->steps.count && interval->collected && interval->when.pid != plot->latest.pid)
		return PDX_OK;
	plot->latest = interval->when;
	step.start = plot->steps.count ? pdx_vec_last(&plot->steps)->end : 0;
	step.end = step.start + interval->when.seconds;
	for (enum pdx_role role = 0; role < PDX_SYSTEM_ROLES; role++)
		step.rates[role] = pdx_interval_rate(interval, role);
	if (!(interval->roles & PDX_ALL_SYSTEM_ROLES)) {
		plot->of_tasks = true;
		step.rates[PDX_DRAM_READ] = sum_over_tasks(interval, PDX_OF_DRAM_READ);
		step.rates[PDX_PMEM_READ] = sum_over_tasks(interval, PDX_OF_PMEM_READ);
		step.rates[PDX_PMEM_WRITE] = sum_over_tasks(interval, PDX_OF_PMEM_WRITE);
	}
	for (enum pdx_role role = 0; role < PDX_SYSTEM_ROLES; role++)
		if (!(roles >> role & 1) || !isfinite(step.rates[role]))
			step.rates[role] = NAN;
	return pdx_vec_push(&plot->steps, step) ? PDX_OK : pdx_fail_memory(err);
}

void pdx_plot_fini(struct pdx_plot *plot)
{
	pdx_vec_fini(&plot->steps);
}

/* Ticks at 1, 2 or 5 times a power of ten. */
static struct axis axis_to(double most)
{
	if (!(most > 1e-12 && most < 1e100))
		most = 1;

	double step = pow(10, floor(log10(most / TICKS)));

	step *= most / step > 5 * TICKS	  ? 10
		: most / step > 2 * TICKS ? 5
		: most / step > TICKS	  ? 2
					  : 1;
	return (struct axis){ step, most };
}

static double x_of(struct axis time, double seconds)
{
	return LEFT + (RIGHT - LEFT) * seconds / time.most;
}

static double y_of(struct axis rate, double mib_per_second)
{
	return BOTTOM - (BOTTOM - TOP) * mib_per_second / rate.most;
}

static void write_axes(struct axis time, struct axis rate, struct pdx_out *out)
{
	for (int i = 0; i * rate.step <= rate.most * 1.0001; i++) {
		double y = y_of(rate, i * rate.step);

		pdx_out_printf(out,
			       "<path d=\"M%d %.1fH%d\" stroke=\"%s\"/>"
			       "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%.9g</text>\n",
			       LEFT, y, RIGHT, i ? "#ddd" : "#444", LEFT - 8, y + 4, i * rate.step);
	}
	for (int i = 0; i * time.step <= time.most; i++) {
		double x = x_of(time, i * time.step);

		pdx_out_printf(out,
			       "<path d=\"M%.1f %dv5\" stroke=\"#444\"/>"
			       "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%.9g</text>\n",
			       x, BOTTOM, x, BOTTOM + 20, i * time.step);
	}
	pdx_out_printf(out,
		       "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">seconds measured</text>\n"
		       "<text transform=\"translate(18 %d) rotate(-90)\" text-anchor=\"middle\">"
		       "MiB/s</text>\n",
		       (LEFT + RIGHT) / 2, BOTTOM + 42, (TOP + BOTTOM) / 2);
}

static void write_key(const char *style, const char *name, int *keys, struct pdx_out *out)
{
	int y = TOP + 8 + 22 * (*keys)++;

	pdx_out_printf(out, "<path d=\"M%d %dh22\" %s/><text x=\"%d\" y=\"%d\">%s</text>\n",
		       RIGHT + 16, y, style, RIGHT + 44, y + 4, name);
}

static void write_multiplexing(const struct pdx_plot *plot, struct axis time, int *keys,
			       struct pdx_out *out)
{
	bool any = false;

	pdx_vec_each (step, &plot->steps) {
		if (!step->multiplexed)
			continue;
		if (!any)
			pdx_out_string(out, "<path class=\"multiplexed\" fill=\"#f6ecc8\" d=\"");
		any = true;
		pdx_out_printf(out, "M%.2f %dH%.2fV%dH%.2fz", x_of(time, step->start), TOP,
			       x_of(time, step->end), BOTTOM, x_of(time, step->start));
	}
	if (any) {
		pdx_out_string(out, "\"/>\n");
		write_key("stroke=\"#f6ecc8\" stroke-width=\"14\"", "multiplexed", keys, out);
	}
}

/* Steps, because a count is the mean over its interval. What was not measured is a gap. */
static void write_series(const struct pdx_plot *plot, enum pdx_role role, struct axis time,
			 struct axis rate, int *keys, struct pdx_out *out)
{
	bool any = false, joined = false;
	char style[64];

	snprintf(style, sizeof(style), "stroke=\"%s\" stroke-width=\"2\"", colours[role]);
	pdx_vec_each (step, &plot->steps) {
		if (isnan(step->rates[role])) {
			joined = false;
			continue;
		}
		if (!any)
			pdx_out_printf(out, "<path class=\"%s\" fill=\"none\" %s d=\"",
				       pdx_traffic_names[role].stem, style);
		if (joined)
			pdx_out_char(out, 'V');
		else
			pdx_out_printf(out, "M%.2f ", x_of(time, step->start));
		pdx_out_printf(out, "%.2fH%.2f", y_of(rate, step->rates[role]),
			       x_of(time, step->end));
		any = joined = true;
	}
	if (any) {
		pdx_out_string(out, "\"/>\n");
		write_key(style, pdx_traffic_names[role].title, keys, out);
	}
}

void pdx_plot_write(const struct pdx_plot *plot, struct pdx_out *out)
{
	const char *title =
		plot->of_tasks ? "Memory bandwidth of the tasks counted" : "Memory bandwidth";
	struct axis time = axis_to(plot->steps.count ? pdx_vec_last(&plot->steps)->end : 0);
	double highest = 0;
	int keys = 0;

	pdx_vec_each (step, &plot->steps)
		for (size_t role = 0; role < PDX_SYSTEM_ROLES; role++)
			highest = fmax(highest, step->rates[role]);

	struct axis rate = axis_to(highest);

	rate.most = ceil(rate.most / rate.step) * rate.step;
	pdx_out_printf(out,
		       "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		       "viewBox=\"0 0 %d %d\" role=\"img\" font-family=\"sans-serif\" "
		       "font-size=\"12\">\n<title>%s</title>\n"
		       "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		       "<text x=\"%d\" y=\"28\" font-size=\"16\">%s</text>\n",
		       WIDTH, HEIGHT, WIDTH, HEIGHT, title, LEFT, title);
	write_multiplexing(plot, time, &keys, out);
	write_axes(time, rate, out);
	for (enum pdx_role role = 0; role < PDX_SYSTEM_ROLES; role++)
		write_series(plot, role, time, rate, &keys, out);
	pdx_out_string(out, "</svg>\n");
}
