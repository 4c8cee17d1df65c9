/*
 * The bytes of a saved profile, which formats/saved-profile.md describes. Its counts, the entries
 * and edges, are read and written a block at a time.
 */
#ifndef PDX_PROFILE_STORE_FORMAT_H
#define PDX_PROFILE_STORE_FORMAT_H

#include "profile/store/block.h"

#define PDX_SAVED_MAGIC "PDXPROF\n"

enum {
	PDX_SAVED_VERSION = 2,
	PDX_SAVED_MAGIC_SIZE = sizeof(PDX_SAVED_MAGIC) - 1,
	PDX_SAVED_HEADER_SIZE = 40,
	PDX_SAVED_BLOCK_ROWS = 1 << 16,
};

/* Zeroed, it is closed. It checks every number and reference that it reads. */
struct pdx_saved_reader {
	struct pdx_byte_source body;
	struct pdx_decompressor *decompressor;
	uint8_t *window;
	enum pdx_status fault; /* of decompression */
	unsigned version;
	uint64_t stamp;
	enum pdx_saved_table next;
	uint64_t rows_before;		/* of that table, in earlier blocks */
	struct pdx_saved_tables tables; /* of the counts, only the latest block */
};

/* Borrows the bytes, checks their checksum, and reads the strings and the tables before `until`. */
enum pdx_status pdx_saved_reader_open(struct pdx_saved_reader *reader, const uint8_t *bytes,
				      size_t size, enum pdx_saved_table until,
				      struct pdx_error *err);

/* Reads a block of the table `next`. The file has ended once that is PDX_SAVED_TABLES. */
enum pdx_status pdx_saved_read_block(struct pdx_saved_reader *reader, struct pdx_error *err);
void pdx_saved_reader_fini(struct pdx_saved_reader *reader);

/* Zeroed, it is closed. Failures show when it is finished. */
struct pdx_saved_writer {
	struct ZSTD_CCtx_s *compressor;
	struct pdx_out body, stored; /* the first has what is yet to be compressed */
	uint64_t body_size;
	enum pdx_saved_table table;
	pdx_words block;
};

/* Writes the strings, and the tables before the counts. */
void pdx_saved_writer_open(struct pdx_saved_writer *writer, const struct pdx_saved_tables *tables);

/* Adds sorted rows to the counts: first all entries, and then the edges. */
void pdx_saved_write_counts(struct pdx_saved_writer *writer, enum pdx_saved_table table,
			    const pdx_words *rows);

/* The stamp is the caller's to choose: pdx batch records in it what the profile was made from. */
enum pdx_status pdx_saved_writer_finish(struct pdx_saved_writer *writer, uint64_t stamp,
					struct pdx_out *out, struct pdx_error *err);
void pdx_saved_writer_fini(struct pdx_saved_writer *writer);

#endif
