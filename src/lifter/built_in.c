#include "lifter/built_in.h"

static const unsigned char nfsu2[] = {
#include "formats/lifters/nfsu2.json.inc"
};
static const unsigned char n64recomp[] = {
#include "formats/lifters/n64recomp.json.inc"
};
static const unsigned char ps2recomp[] = {
#include "formats/lifters/ps2recomp.json.inc"
};
static const unsigned char xenonrecomp[] = {
#include "formats/lifters/xenonrecomp.json.inc"
};
static const unsigned char rexglue[] = {
#include "formats/lifters/rexglue.json.inc"
};
static const unsigned char gbrecomp[] = {
#include "formats/lifters/gbrecomp.json.inc"
};
static const unsigned char xboxrecomp[] = {
#include "formats/lifters/xboxrecomp.json.inc"
};
static const unsigned char ps3recomp[] = {
#include "formats/lifters/ps3recomp.json.inc"
};
static const unsigned char pcrecomp[] = {
#include "formats/lifters/pcrecomp.json.inc"
};
static const unsigned char guest_x86[] = {
#include "formats/lifters/x86.guest.json.inc"
};
static const unsigned char guest_mips[] = {
#include "formats/lifters/mips.guest.json.inc"
};
static const unsigned char guest_powerpc[] = {
#include "formats/lifters/powerpc.guest.json.inc"
};
static const unsigned char guest_gameboy[] = {
#include "formats/lifters/gameboy.guest.json.inc"
};

#define TEXT(bytes) \
	{ \
		(const char *)(bytes), (const char *)(bytes) + sizeof(bytes) \
	}

const struct pdx_built_in pdx_built_in_lifters[PDX_BUILT_IN_LIFTERS] = {
	{ "nfsu2", TEXT(nfsu2) },	    { "n64recomp", TEXT(n64recomp) },
	{ "ps2recomp", TEXT(ps2recomp) },   { "xenonrecomp", TEXT(xenonrecomp) },
	{ "rexglue", TEXT(rexglue) },	    { "gbrecomp", TEXT(gbrecomp) },
	{ "xboxrecomp", TEXT(xboxrecomp) }, { "ps3recomp", TEXT(ps3recomp) },
	{ "pcrecomp", TEXT(pcrecomp) },
};

const struct pdx_built_in pdx_built_in_guests[PDX_BUILT_IN_GUESTS] = {
	{ "x86", TEXT(guest_x86) },
	{ "mips", TEXT(guest_mips) },
	{ "powerpc", TEXT(guest_powerpc) },
	{ "gameboy", TEXT(guest_gameboy) },
};
