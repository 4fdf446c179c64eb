/* The parts of start.c that need particular instructions, for RISC-V. */

.macro symbol name
    .globl \name
\name:
.endm

.macro mark                     /* gem5's pseudo-instruction m5_exit, with no delay. */
    li a0, 0
    .word 0x21 << 25 | 0x7b
.endm

    .text
symbol _start
    srli sp, sp, 12
    slli sp, sp, 12
    call radixlab_main
    li a7, 94                   /* exit_group */
    li a0, 0
    ecall

symbol radixlab_read
    li a7, 63
    li t0, 0
    j 1f
symbol radixlab_write
    li a7, 64
    li t0, 1
1:  mv a2, a1
    mv a1, a0
    mv a0, t0
    ecall
    ret

symbol radixlab_repeat
    addi sp, sp, -16
    sd ra, (sp)
    sd s0, 8(sp)
    mv s0, a0
    mark
    beqz s0, radixlab_loop_end
    j radixlab_loop

    .p2align 6
symbol radixlab_loop
1:  call bench
    addi s0, s0, -1
    bnez s0, 1b                 /* To a global symbol, this would be two instructions. */
symbol radixlab_loop_end
    mark
    ld ra, (sp)
    ld s0, 8(sp)
    addi sp, sp, 16
    ret
    .p2align 6
symbol radixlab_start_end
