/*
 * A Go program of two functions, with its table in the FORMAT of Go 1.2, 1.16, 1.18 or 1.20.
 *
 *   main.outer, 12 bytes and 4 of padding:  0-3   a.go:10
 *                                           4-7   b.go:20 in main.inner, inlined at a.go:10
 *                                           8-11  a.go:9
 *   main.last·1, 4 bytes:                   0-3   b.go:300
 */
#define WORD __SIZEOF_POINTER__
#if FORMAT >= 18
#define FIELD .long
#define CODE(label) label - outer
#define FUNCDATA(label) label - gofunc
#define NO_FUNCDATA -1
#else
#define FIELD .dc.a
#define CODE(label) label
#define FUNCDATA(label) label
#define NO_FUNCDATA 0
#endif
#if FORMAT >= 16
#define AT(label, part) label - part
#else
#define AT(label, part) label - header
#endif

	.text
outer:	.fill 16, 1, 0x90
last:	.fill 4, 1, 0x90
end:

	.section .data.rel.ro, "aw"
	.balign 8
header:
#if FORMAT == 2
	.long 0xfffffffb
#elif FORMAT == 16
	.long 0xfffffffa
#elif FORMAT == 18
	.long 0xfffffff0
#else
	.long 0xfffffff1 + FORMAT - 20
#endif
	.byte 0, 0, 1, WORD
	.dc.a 2
#if FORMAT >= 16
	.dc.a 2
#if FORMAT >= 18
	.dc.a 0
#endif
	.dc.a names - header, units - header, files - header, programs - header, index - header
#else
index:	FIELD CODE(outer), outer_record - header, CODE(last), last_record - header, CODE(end)
	.long units - header
#endif

names:
outer_name: .asciz "main.outer"
last_name: .asciz "main.last\302\2671"
inner_name: .asciz "main.inner"

	/* File 1 is a.go and file 2 is b.go. */
	.balign 4
units:
#if FORMAT >= 16
	.long -1, -1 /* of another unit, and file 0 */
#else
	.long 3
#endif
	.long AT(a_go, files), AT(b_go, files)
files:
a_go:	.asciz "/src/a.go"
b_go:	.asciz "/src/b.go"

	/* Pairs: a change of the value, from -1 and in zigzag form, and a number of bytes. */
programs: .byte 0
outer_frames: .byte 2, 12, 0
outer_files: .byte 4, 4, 2, 4, 1, 4, 0
outer_lines: .byte 22, 4, 20, 4, 21, 4, 0
outer_calls: .byte 0, 4, 2, 4, 1, 4, 0
last_frames: .byte 2, 4, 0
last_files: .byte 6, 4, 0
last_lines: .byte 0xda, 0x04, 4, 0

	.balign 8
#if FORMAT >= 16
index:	FIELD CODE(outer), outer_record - index, CODE(last), last_record - index, CODE(end)
#endif

	.macro record start, name, frames, file_numbers, lines, pcdata, funcdata
	FIELD CODE(\start)
	.long AT(\name, names), 0, 0
	.long AT(\frames, programs), AT(\file_numbers, programs), AT(\lines, programs), \pcdata
#if FORMAT >= 16
	.long 1
#endif
#if FORMAT >= 20
	.long 7
#endif
	.byte 0, 0, 0, \funcdata
	.endm

	.balign 8
last_record: record last, last_name, last_frames, last_files, last_lines, 0, 0
	.balign 8
outer_record: record outer, outer_name, outer_frames, outer_files, outer_lines, 3, 5
	.long 0, 0, AT(outer_calls, programs)
#if FORMAT < 18
	.balign WORD
#endif
	FIELD NO_FUNCDATA, NO_FUNCDATA, NO_FUNCDATA
#if FORMAT < 16
	FIELD NO_FUNCDATA
#endif
	FIELD FUNCDATA(calls), NO_FUNCDATA

gofunc:	.fill 24, 1, 0
calls:
#if FORMAT >= 20
	.long 0, AT(inner_name, names), 2, 19
#else
	.long 0xffff, 1, 10, AT(inner_name, names), 2
#endif
zeros:	.fill 64, 1, 0

	.section .noptrdata, "aw"
	.dc.a 1, header
#if FORMAT >= 16
	.dc.a names, 0, 0
#else
	.dc.a 1000, 1000, index
#endif
	.fill 16, WORD, 0
	.dc.a outer, end, outer, end, zeros, gofunc

	.section .note.GNU-stack, ""
