/* Traces spelled out in hex, and a small program for them to run through. */
#ifndef SUPPORT_PT_BYTES_H
#define SUPPORT_PT_BYTES_H

#include "support/blob.h"
#include "support/run.h"

/* Pairs of hex digits. Anything between the pairs is ignored. */
struct blob pt_bytes(const char *hex);

/* Packets whose address is 0x401000 plus two hex digits. */
#define PT_PSB "02820282028202820282028202820282 "
#define PT_PSBEND "0223 "
#define PT_PGE(at) "71 " #at "1040000000 "
#define PT_TIP(at) "6d " #at "1040000000 "
#define PT_FUP(at) "7d " #at "1040000000 "
#define PT_PGD_TO(at) "61 " #at "1040000000 "
#define PT_PGD "01 "
#define PT_OVF "02f3 "
#define PT_START(at) PT_PSB PT_PSBEND "9901 " PT_PGE(at)

/*
 * Runs `pdx pt --raw` with options on a trace of this program, at 0x401000:
 *
 *   main  00 call f     05 nop    06 je main   08 jmp *%rax    0a syscall
 *         0c ptwrite    10 nop    11 call *%rax   13 jmp 13    15 (no instruction)
 *   f     20 nop        21 call *%rax   23 ret    24 jmp h     26 call 2b    2b ret
 *   g     30 jmp *%rax  32 syscall      34 ret
 *   h     40 nop        41 ret
 *   restorer 50 syscall
 *   f.cold   60 nop     61 ret
 *   emulated 70 perf's emulated ptwrite, whose branch is at 82
 */
struct run pt_run_bare(const char *hex, const char *options);

#endif
