/* An opened input, with the layers that explain it joined together. Reports start here. */
#ifndef PDX_RECORDING_RECORDING_H
#define PDX_RECORDING_RECORDING_H

#include "base/pool.h"
#include "bundle/bundle.h"
#include "locate/resolver.h"
#include "pt/trace.h"
#include "recording/pager.h"
#include "recording/selection.h"

struct pdx_recording {
	const char *path; /* as given */
	const char *name; /* the capture key: the path, or what a bundle's capture was called */
	struct pdx_bundle *bundle; /* NULL unless the input is one */
	const char *capture_path;  /* where the capture lies; NULL if it came as a stream */
	struct pdx_file stream;	   /* then its bytes */
	struct pdx_capture *capture;
	struct pdx_machine *machine;
	struct pdx_resolver *resolver;
	struct pdx_pt_trace trace;
	struct pdx_diagnostics *diags;
	struct pdx_progress progress; /* for the caller to set */
	bool read_ahead;	      /* likewise: reading may use a second thread */
	struct pdx_pager pager;
	bool selects_times;	   /* some query has */
	bool read;		   /* the machine and the trace have had every record */
	uint64_t applied, traced;  /* the number of the last record that each of them had */
	bool applies_late;	   /* the visitor of this pass calls pdx_recording_apply() itself */
	struct pdx_reader *reader; /* during a pass */
	uint64_t taken;		   /* the records of that pass so far */
	struct pdx_range times;	   /* once read: of the samples, else of all records */
};

/* path is a capture, a bundle or a perf archive. images and diags must outlive the recording. */
enum pdx_status pdx_recording_open(struct pdx_recording **recording, const char *path,
				   struct pdx_images *images, struct pdx_diagnostics *diags,
				   struct pdx_error *err);
void pdx_recording_close(struct pdx_recording *recording); /* accepts NULL */

typedef enum pdx_status pdx_record_fn(void *context, const struct pdx_record *record,
				      struct pdx_error *err);

/*
 * Shows each record to visit, which may be NULL, in time order. The first pass also gives it to
 * the machine and the trace, before visit sees it. Later passes find their whole history there.
 */
enum pdx_status pdx_recording_read(struct pdx_recording *recording, pdx_record_fn *visit,
				   void *context, struct pdx_error *err);

/* Gives the machine a record, unless it has had it. `number` is what `taken` was at its visit. */
enum pdx_status pdx_recording_apply(struct pdx_recording *recording,
				    const struct pdx_record *record, uint64_t number,
				    struct pdx_error *err);

/* For a visitor that is shown a sample: as pdx_reader_take_alike(). It is not shown those. */
size_t pdx_recording_take_alike(struct pdx_recording *recording, struct pdx_brief_sample *samples,
				size_t most);

/*
 * Fills a zeroed selector, which borrows the filter's lists. For times in percentages it may have
 * to read the recording.
 */
enum pdx_status pdx_recording_select(struct pdx_recording *recording,
				     const struct pdx_filter *filter, struct pdx_selector *selector,
				     struct pdx_error *err);

#endif
