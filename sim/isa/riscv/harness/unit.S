/* These carry the vector multiplier's a1 registers, at a0, from one run of Spike to another.
 * They lie among the constants, so that they do not move the program's code. */
.include "vmul.inc"

.macro move_registers name, instruction
    .globl \name
\name:
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \instruction v\n, a0, \n
    addi a1, a1, -1
    beqz a1, 1f
    .endr
1:  ret
.endm

    .section .rodata.unit, "a"
    .option norelax
    .p2align 6
    move_registers radixlab_save_unit, vm.store
    move_registers radixlab_restore_unit, vm.load
    .p2align 6
