/* The ground truth as tab-separated files, for scripts. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/ptsynth/basics.h"

static FILE *create(const struct synth_capture *capture, const char *suffix, const char *heading)
{
	int stem = (int)(strlen(capture->path) - strlen(".data"));
	char *path = must_format("%.*s.%s", stem, capture->path, suffix);
	FILE *file = fopen(path, "w");

	if (!file)
		err(1, "%s", path);
	free(path);
	fputs(heading, file);
	return file;
}

static void finish(const struct synth_capture *capture, FILE *file)
{
	if (ferror(file) || fclose(file))
		errx(1, "cannot write the truth beside %s", capture->path);
}

static void write_threads(const struct synth_capture *capture)
{
	FILE *file = create(capture, "truth.tsv",
			    "pid\tinstructions\tdigest\tpath\tbias\ttaken\tsyscalls\tinterrupts\t"
			    "overflows\tlost\tslices\ttid\n");

	for (size_t i = 0; i < capture->thread_count; i++) {
		const struct synth_thread *thread = &capture->threads[i];

		fprintf(file, "%d\t%" PRIu64 "\t%016" PRIx64 "\t%s\t%" PRIx64, thread->pid,
			thread->instructions, thread->digest, thread->path, thread->bias);
		fprintf(file, "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64, thread->taken,
			thread->syscalls, thread->interrupts);
		fprintf(file, "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%d\n", thread->overflows,
			thread->lost, thread->slices, thread->tid);
	}
	finish(capture, file);
}

static void write_counts(const struct synth_capture *capture)
{
	FILE *file = create(capture, "counts.tsv", "pid\ttid\tcomm\tdso\tip\telf_address\tcount\n");

	for (size_t i = 0; i < capture->count_count; i++) {
		const struct synth_count *row = &capture->counts[i];

		fprintf(file, "%d\t%d\t%s\t%s\t%" PRIx64 "\t%" PRIx64 "\t%" PRIu64 "\n", row->pid,
			row->tid, row->comm, row->dso, row->ip, row->address, row->count);
	}
	finish(capture, file);
}

static void write_process_counts(const struct synth_capture *capture, int pid)
{
	char *suffix = must_format("%d.counts.tsv", pid);
	FILE *file = create(capture, suffix, "ip\telf_address\tcount\n");

	for (size_t i = 0; i < capture->count_count; i++) {
		const struct synth_count *row = &capture->counts[i];

		if (row->pid == pid)
			fprintf(file, "%" PRIx64 "\t%" PRIx64 "\t%" PRIu64 "\n", row->ip,
				row->address, row->count);
	}
	finish(capture, file);
	free(suffix);
}

static void write_steps(const struct synth_capture *capture)
{
	FILE *file = create(capture, "steps.tsv",
			    "tid\tcpu\ttime\tip\tnext\ttaken\ttransaction\tguest\tbuffer\n");

	for (size_t i = 0; i < capture->step_count; i++) {
		const struct synth_step *step = &capture->steps[i];

		fprintf(file, "%d\t%d\t%" PRIu64 "\t%" PRIx64 "\t%" PRIx64 "\t%d\t%d\t%d\t%u\n",
			step->tid, step->cpu, step->time, step->ip, step->next, step->taken,
			step->in_transaction, step->in_guest, step->buffer);
	}
	finish(capture, file);
}

static void write_events(const struct synth_capture *capture)
{
	static const char *const names[SYNTH_EVENT_KINDS] = {
		"psb", "interrupt", "abort", "overflow", "truncated", "ptwrite",
		"cbr", "mwait",	    "pwre",  "exstop",	 "pwrx",      "cfe",
		"evd", "iflag",	    "trig",  "pebs",	 "sample",
	};
	FILE *file = create(capture, "events.tsv", "event\ttid\tcpu\ttime\tip\tvalue\tdetail\n");

	for (size_t i = 0; i < capture->event_count; i++) {
		const struct synth_event *event = &capture->events[i];

		fprintf(file, "%s\t%d\t%d\t%" PRIu64 "\t%" PRIx64 "\t%" PRIx64 "\t%" PRIx64 "\n",
			names[event->kind], event->tid, event->cpu, event->time, event->ip,
			event->value, event->detail);
	}
	finish(capture, file);
}

void synth_write_truth(const struct synth_capture *capture)
{
	write_threads(capture);
	write_counts(capture);
	if (capture->options.replays)
		for (size_t i = 0; i < capture->thread_count; i++)
			write_process_counts(capture, capture->threads[i].pid);
	if (capture->options.sequence) {
		write_steps(capture);
		write_events(capture);
	}
}
