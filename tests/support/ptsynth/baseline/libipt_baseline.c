/*
 * Decodes a single-process, per-thread ptsynth capture with libipt: the peer of the benchmarks.
 * usage: libipt_baseline insn|block|packet FILE.data SYMFS
 */
#include <err.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/ptsynth/ptsynth.h"

enum { MMAP2 = 10, AUXTRACE = 71 };

struct totals {
	uint64_t items, overflows, errors, digest;
};

static void decode_instructions(const struct pt_config *config, struct pt_image *image,
				struct totals *totals)
{
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(config);

	totals->digest = SYNTH_DIGEST_START;
	pt_insn_set_image(decoder, image);
	for (int status; (status = pt_insn_sync_forward(decoder)) >= 0; totals->errors++) {
		while (status >= 0) {
			struct pt_event event;
			struct pt_insn insn = { 0 };

			if (status & pts_event_pending) {
				status = pt_insn_event(decoder, &event, sizeof(event));
				totals->overflows += status >= 0 && event.type == ptev_overflow;
				continue;
			}
			status = pt_insn_next(decoder, &insn, sizeof(insn));
			if (insn.iclass != ptic_error) {
				totals->items++;
				totals->digest = synth_digest(totals->digest, insn.ip);
			}
		}
		if (status == -pte_eos)
			break;
	}
}

static void decode_blocks(const struct pt_config *config, struct pt_image *image,
			  struct totals *totals)
{
	struct pt_block_decoder *decoder = pt_blk_alloc_decoder(config);

	pt_blk_set_image(decoder, image);
	for (int status; (status = pt_blk_sync_forward(decoder)) >= 0; totals->errors++) {
		while (status >= 0) {
			struct pt_event event;
			struct pt_block block = { 0 };

			if (status & pts_event_pending) {
				status = pt_blk_event(decoder, &event, sizeof(event));
				totals->overflows += status >= 0 && event.type == ptev_overflow;
				continue;
			}
			status = pt_blk_next(decoder, &block, sizeof(block));
			totals->items += block.ninsn;
		}
		if (status == -pte_eos)
			break;
	}
}

static void decode_packets(const struct pt_config *config, struct totals *totals)
{
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(config);
	struct pt_packet packet;
	int status = pt_pkt_sync_forward(decoder);

	while (status >= 0 && (status = pt_pkt_next(decoder, &packet, sizeof(packet))) >= 0)
		totals->items++;
	totals->errors = status != -pte_eos;
}

/* Joins the pieces of the trace, and adds the mapped files to the image. */
static void load(const char *capture, const char *symfs, struct pt_config *config,
		 struct pt_image *image)
{
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
	uint64_t header[13], record[8192];
	FILE *file = fopen(capture, "rb");

	if (!file || !fread(header, sizeof(header), 1, file))
		errx(1, "cannot read %s", capture);
	uint64_t data_offset = header[5], data_size = header[6];

	pt_iscache_set_limit(cache, 1 << 30);
	config->begin = config->end = malloc(data_size);
	fseek(file, (long)data_offset, SEEK_SET);
	while ((uint64_t)ftell(file) < data_offset + data_size && fread(record, 8, 1, file)) {
		uint32_t type = record[0], size = record[0] >> 48;
		char path[4096];

		if (size > 8 && !fread(record + 1, size - 8, 1, file))
			errx(1, "%s is truncated", capture);
		if (type == AUXTRACE)
			config->end += fread(config->end, 1, record[1], file);
		if (type != MMAP2)
			continue;
		snprintf(path, sizeof(path), "%s%.1024s", symfs, (char *)(record + 9));
		int section = pt_iscache_add_file(cache, path, record[4], record[3], record[2]);

		if (pt_image_add_cached(image, cache, section, NULL) < 0)
			errx(1, "cannot load %s", path);
	}
	fclose(file);
}

int main(int argc, char **argv)
{
	struct pt_image *image = pt_image_alloc(NULL);
	struct pt_config config = { .size = sizeof(config) };
	struct totals totals = { 0 };

	if (argc != 4)
		errx(2, "usage: libipt_baseline insn|block|packet FILE.data SYMFS");
	load(argv[2], argv[3], &config, image);
	clock_t start = clock();

	if (!strcmp(argv[1], "insn"))
		decode_instructions(&config, image, &totals);
	else if (!strcmp(argv[1], "block"))
		decode_blocks(&config, image, &totals);
	else
		decode_packets(&config, &totals);
	double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;

	printf("%s\t%" PRIu64 "\t%016" PRIx64 "\t%" PRIu64 " overflows\t%" PRIu64 " errors\t"
	       "%.3f s\t%.1f M/s\t%.1f MB/s\n",
	       argv[1], totals.items, totals.digest, totals.overflows, totals.errors, seconds,
	       (double)totals.items / seconds / 1e6,
	       (double)(config.end - config.begin) / seconds / 1e6);
	return totals.errors != 0;
}
