# The guest: a 32-bit game that moves 512 particles, clears a screen and hashes it.
# Particles are at 0x1000 (a position and a speed each), and the screen at 0x4000.
.intel_syntax noprefix

frame:
	call move
	call clear
	call draw
	call hash
	ret

move:
	push esi
	mov esi, 0x1000
.Lmove:
	fld dword ptr [esi + 4]
	fmul dword ptr [0x800]
	fadd dword ptr [esi]
	fstp dword ptr [esi]
	add esi, 8
	cmp esi, 0x2000
	jne .Lmove
	pop esi
	ret

clear:
	mov edi, 0x4000
	mov ecx, 0x100
	xor eax, eax
	rep stosd dword ptr es:[edi], eax
	ret

draw:
	push esi
	mov esi, 0x1000
.Ldraw:
	push dword ptr [esi]
	call plot
	add esp, 4
	lea esi, [esi + 8]
	cmp esi, 0x2000
	jne .Ldraw
	pop esi
	ret

plot:
	mov eax, dword ptr [esp + 4]
	shr eax, 0xb
	and eax, 0x3ff
	inc byte ptr [eax + 0x4000]
	ret

hash:
	mov eax, 0x811c9dc5
	xor ecx, ecx
.Lhash:
	movsx edx, byte ptr [ecx + 0x4000]
	xor eax, edx
	imul eax, 0x1000193
	inc ecx
	cmp ecx, 0x400
	jne .Lhash
	ret
