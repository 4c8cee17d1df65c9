#include "../../cpu.h"

void sub_00401000(CPU *restrict c);
void sub_00401015(CPU *restrict c);
void sub_00401035(CPU *restrict c);
void sub_00401044(CPU *restrict c);
void sub_00401061(CPU *restrict c);
void sub_00401074(CPU *restrict c);
