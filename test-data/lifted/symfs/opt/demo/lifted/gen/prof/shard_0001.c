#include "decls.h"

void sub_00401015(CPU *restrict c) {
    goto L_00401015;
L_00401015:; /* --- block --- */
    /* 00401015  push esi */
    STEP(0x401015);
    push32(c, c->esi);
    /* 00401016  mov esi, 0x1000 */
    STEP(0x401016);
    c->esi = 0x1000;
L_0040101b:; /* --- block --- */
    /* 0040101b  fld dword ptr [esi + 4] */
    STEP(0x40101b);
    fpush(c, rdf32(c, c->esi + 4));
    /* 0040101e  fmul dword ptr [0x800] */
    STEP(0x40101e);
    *ftop(c) *= rdf32(c, 0x800);
    /* 00401024  fadd dword ptr [esi] */
    STEP(0x401024);
    *ftop(c) += rdf32(c, c->esi);
    /* 00401026  fstp dword ptr [esi] */
    STEP(0x401026);
    wrf32(c, c->esi, fpop(c));
    /* 00401028  add esi, 8 */
    STEP(0x401028);
    c->esi = set_flags(c, c->esi + 8);
    /* 0040102b  cmp esi, 0x2000 */
    STEP(0x40102b);
    set_flags(c, c->esi - 0x2000);
    /* 00401031  jne 0x40101b */
    STEP(0x401031);
    if (!c->zf) goto L_0040101b;
    /* 00401033  pop esi */
    STEP(0x401033);
    c->esi = pop32(c);
    /* 00401034  ret  */
    STEP(0x401034);
    c->esp += 4;
    return;
}

void sub_00401044(CPU *restrict c) {
    goto L_00401044;
L_00401044:; /* --- block --- */
    /* 00401044  push esi */
    STEP(0x401044);
    push32(c, c->esi);
    /* 00401045  mov esi, 0x1000 */
    STEP(0x401045);
    c->esi = 0x1000;
L_0040104a:; /* --- block --- */
    /* 0040104a  push dword ptr [esi] */
    STEP(0x40104a);
    push32(c, rd32(c, c->esi));
    /* 0040104c  call 0x401061 */
    STEP(0x40104c);
    push32(c, 0x401051);
    sub_00401061(c);
    /* 00401051  add esp, 4 */
    STEP(0x401051);
    c->esp = set_flags(c, c->esp + 4);
    /* 00401054  lea esi, [esi + 8] */
    STEP(0x401054);
    c->esi = c->esi + 8;
    /* 00401057  cmp esi, 0x2000 */
    STEP(0x401057);
    set_flags(c, c->esi - 0x2000);
    /* 0040105d  jne 0x40104a */
    STEP(0x40105d);
    if (!c->zf) goto L_0040104a;
    /* 0040105f  pop esi */
    STEP(0x40105f);
    c->esi = pop32(c);
    /* 00401060  ret  */
    STEP(0x401060);
    c->esp += 4;
    return;
}

void sub_00401074(CPU *restrict c) {
    goto L_00401074;
L_00401074:; /* --- block --- */
    /* 00401074  mov eax, 0x811c9dc5 */
    STEP(0x401074);
    c->eax = 0x811c9dc5;
    /* 00401079  xor ecx, ecx */
    STEP(0x401079);
    c->ecx = set_flags(c, c->ecx ^ c->ecx);
L_0040107b:; /* --- block --- */
    /* 0040107b  movsx edx, byte ptr [ecx + 0x4000] */
    STEP(0x40107b);
    c->edx = (uint32_t)(int8_t)rd8(c, c->ecx + 0x4000);
    /* 00401082  xor eax, edx */
    STEP(0x401082);
    c->eax = set_flags(c, c->eax ^ c->edx);
    /* 00401084  imul eax, 0x1000193 */
    STEP(0x401084);
    c->eax = set_flags(c, c->eax * 0x1000193);
    /* 0040108a  inc ecx */
    STEP(0x40108a);
    c->ecx = set_flags(c, c->ecx + 1);
    /* 0040108b  cmp ecx, 0x400 */
    STEP(0x40108b);
    set_flags(c, c->ecx - 0x400);
    /* 00401091  jne 0x40107b */
    STEP(0x401091);
    if (!c->zf) goto L_0040107b;
    /* 00401093  ret  */
    STEP(0x401093);
    c->esp += 4;
    return;
}
