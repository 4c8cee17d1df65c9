#include "decls.h"

void sub_00401000(CPU *restrict c) {
    goto L_00401000;
L_00401000:; /* --- block --- */
    /* 00401000  call 0x401015 */
    STEP(0x401000);
    push32(c, 0x401005);
    sub_00401015(c);
    /* 00401005  call 0x401035 */
    STEP(0x401005);
    push32(c, 0x40100a);
    sub_00401035(c);
    /* 0040100a  call 0x401044 */
    STEP(0x40100a);
    push32(c, 0x40100f);
    sub_00401044(c);
    /* 0040100f  call 0x401074 */
    STEP(0x40100f);
    push32(c, 0x401014);
    sub_00401074(c);
    /* 00401014  ret  */
    STEP(0x401014);
    c->esp += 4;
    return;
}

void sub_00401035(CPU *restrict c) {
    goto L_00401035;
L_00401035:; /* --- block --- */
    /* 00401035  mov edi, 0x4000 */
    STEP(0x401035);
    c->edi = 0x4000;
    /* 0040103a  mov ecx, 0x100 */
    STEP(0x40103a);
    c->ecx = 0x100;
    /* 0040103f  xor eax, eax */
    STEP(0x40103f);
    c->eax = set_flags(c, c->eax ^ c->eax);
    /* 00401041  rep stosd dword ptr es:[edi], eax */
    STEP(0x401041);
    rep_stosd(c);
    /* 00401043  ret  */
    STEP(0x401043);
    c->esp += 4;
    return;
}

void sub_00401061(CPU *restrict c) {
    goto L_00401061;
L_00401061:; /* --- block --- */
    /* 00401061  mov eax, dword ptr [esp + 4] */
    STEP(0x401061);
    c->eax = rd32(c, c->esp + 4);
    /* 00401065  shr eax, 0xb */
    STEP(0x401065);
    c->eax = set_flags(c, c->eax >> 0xb);
    /* 00401068  and eax, 0x3ff */
    STEP(0x401068);
    c->eax = set_flags(c, c->eax & 0x3ff);
    /* 0040106d  inc byte ptr [eax + 0x4000] */
    STEP(0x40106d);
    wr8(c, c->eax + 0x4000, set_flags(c, rd8(c, c->eax + 0x4000) + 1));
    /* 00401073  ret  */
    STEP(0x401073);
    c->esp += 4;
    return;
}
