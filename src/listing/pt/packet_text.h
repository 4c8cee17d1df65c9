/* PT packets in the words of `perf report -D`. */
#ifndef PDX_LISTING_PT_PACKET_TEXT_H
#define PDX_LISTING_PT_PACKET_TEXT_H

#include "base/out.h"
#include "pt/packet/packet.h"

/* kind comes before PDX_PT_GAP. */
const char *pdx_pt_packet_name(enum pdx_pt_packet_kind kind);

/* Writes what follows the name, which may be nothing. */
void pdx_pt_write_packet_fields(struct pdx_out *out, const struct pdx_pt_packet *packet);

#endif
