/* The expected fields are those of the Intel SDM's packet diagrams. */
#include "pt/packet/scanner.h"
#include "support/run.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1
#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

static const struct {
	const char *name;
	const uint8_t *bytes;
	size_t size;
	uint64_t payload;
	enum pdx_pt_packet_kind kind;
	uint16_t detail;
	bool flag;
} packets[] = {
	{ "PAD", BYTES("\0"), 0, PDX_PT_PAD, 0, false },
	{ "TNT taken, not, taken", BYTES("\x1a"), 5, PDX_PT_TNT, 3, false },
	{ "long TNT", BYTES("\x02\xa3\x01\0\0\0\0\x80"), 1, PDX_PT_TNT, 47, false },
	{ "TIP", BYTES("\x2d\x34\x12"), 0x1234, PDX_PT_TIP, 1, true },
	{ "TIP.PGE", BYTES("\xd1\1\2\3\4\5\6\7\x08"), 0x0807060504030201, PDX_PT_TIP_PGE, 6, true },
	{ "TIP.PGD", BYTES("\x01"), 0, PDX_PT_TIP_PGD, 0, false },
	{ "FUP", BYTES("\x5d\1\2\3\4"), 0x04030201, PDX_PT_FUP, 2, true },
	{ "MODE.Exec", BYTES("\x99\x06"), 6, PDX_PT_MODE_EXEC, 32, true },
	{ "MODE.TSX", BYTES("\x99\x22"), PDX_PT_TSX_ABORT, PDX_PT_MODE_TSX, 0, false },
	{ "PIP", BYTES("\x02\x43\x03\x01\0\0\0\0"), 0x1020, PDX_PT_PIP, 0, true },
	{ "VMCS", BYTES("\x02\xc8\x12\0\0\0\0"), 0x12000, PDX_PT_VMCS, 0, false },
	{ "TSC", BYTES("\x19\1\2\3\4\5\6\7"), 0x07060504030201, PDX_PT_TSC, 0, false },
	{ "TMA", BYTES("\x02\x73\x34\x12\0\xff\x01"), 0x1234, PDX_PT_TMA, 0x1ff, false },
	{ "MTC", BYTES("\x59\x80"), 0x80, PDX_PT_MTC, 0, false },
	{ "CYC", BYTES("\xff\x03\x02"), 31 + (1 << 5) + (1 << 12), PDX_PT_CYC, 0, false },
	{ "CBR", BYTES("\x02\x03\x24\0"), 0x24, PDX_PT_CBR, 0x24, false },
	{ "PSB", BYTES(PSB), 0, PDX_PT_PSB, 0, false },
	{ "PTW", BYTES("\x02\x92\1\2\3\4"), 0x04030201, PDX_PT_PTW, 4, true },
	{ "EXSTOP", BYTES("\x02\xe2"), 0, PDX_PT_EXSTOP, 0, true },
	{ "BBP", BYTES("\x02\x63\x84"), 4, PDX_PT_BBP, 4, false },
	{ "CFE", BYTES("\x02\x13\x81\x20"), 0x20, PDX_PT_CFE, 1, true },
	{ "EVD", BYTES("\x02\x53\x02\x09\0\0\0\0\0\0\0"), 9, PDX_PT_EVD, 2, false },
	{ "TRIG", BYTES("\xd9\xc0\x01\x02\0"), 0x0201c0, PDX_PT_TRIG, 0, true },
};

Test(pt_packet, fields_are_the_manuals)
{
	for (size_t i = 0; i < PDX_COUNT(packets); i++) {
		struct pdx_pt_packet got;

		pdx_pt_packet_decode(packets[i].bytes, packets[i].size, 0, &got);
		cr_expect(got.kind == packets[i].kind && got.size == packets[i].size &&
				  got.payload == packets[i].payload &&
				  got.detail == packets[i].detail && got.flag == packets[i].flag,
			  "%s", packets[i].name);
	}
}

Test(pt_packet, a_packet_cut_anywhere_is_joined_or_reported)
{
	for (size_t i = 0; i < PDX_COUNT(packets); i++) {
		for (size_t cut = 1; cut < packets[i].size; cut++) {
			struct pdx_pt_chunk chunks[] = {
				{ .bytes = packets[i].bytes, .size = cut },
				{ .bytes = packets[i].bytes + cut,
				  .size = packets[i].size - cut,
				  .consecutive = true },
			};
			struct pdx_pt_stream stream = { .chunks = { chunks, 2, 2 } };
			struct pdx_pt_scanner scanner = pdx_pt_scanner(&stream, 0, 0);
			struct pdx_pt_packet got;

			pdx_pt_scan(&scanner, &got);
			cr_expect(got.kind == packets[i].kind && got.payload == packets[i].payload,
				  "%s cut at %zu", packets[i].name, cut);
			pdx_pt_scan(&scanner, &got);
			cr_expect_eq(got.kind, PDX_PT_END);

			chunks[1].consecutive = false;
			scanner = pdx_pt_scanner(&stream, 0, 0);
			pdx_pt_scan(&scanner, &got);
			cr_expect_eq(got.kind, PDX_PT_CUT, "%s cut at %zu", packets[i].name, cut);
			pdx_pt_scan(&scanner, &got);
			cr_expect_eq(got.kind, PDX_PT_GAP);
		}
	}
}

Test(pt_packet, a_psb_is_found_across_chunks_and_after_its_own_pattern)
{
	static const uint8_t trace[] = "\x2d\x02\x82" PSB "\x02\x23";

	for (size_t cut = 1; cut < 19; cut++) {
		struct pdx_pt_chunk chunks[] = {
			{ .bytes = trace, .size = cut },
			{ .bytes = trace + cut,
			  .size = sizeof(trace) - 1 - cut,
			  .consecutive = true },
		};
		struct pdx_pt_stream stream = { .chunks = { chunks, 2, 2 } };
		struct pdx_pt_scanner scanner = pdx_pt_scanner(&stream, 0, 0);

		cr_expect_eq(pdx_pt_skip_to_psb(&scanner), 3, "cut at %zu", cut);
	}
}

Test(pt_packet, a_pebs_item_is_no_tnt)
{
	struct pdx_pt_packet got;

	pdx_pt_packet_decode(BYTES("\x14\1\2\3\4"), 4, &got);
	cr_expect(got.kind == PDX_PT_BIP && got.detail == 2 && got.payload == 0x04030201);
}
