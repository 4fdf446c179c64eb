/* A machine-mode monitor that follows a script on standard input: see sim/isa/riscv/spike/script.py.
 * The program runs in user mode, so whatever it does wrong comes back here as a trap. */

#define READ 1
#define WRITE 2
#define RUN 3

#define SYS_READ 63
#define SYS_WRITE 64
#define MTIMECMP 0x2004000
#define MTIME 0x200bff8
#define STACK_BYTES (15 << 20)
#define FLOAT_AND_VECTOR_ON 0x2200
#define TRAP_ON_WFI 0x200000
#define PREVIOUS_MODE 0x1800
#define TIMER_INTERRUPT 0x80
#define BELOW_X31 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30

.macro symbol name
    .globl \name
\name:
.endm

.macro bound register, address
    la t0, \address
    srli t0, t0, 2
    csrw \register, t0
.endm

    .text
symbol radixlab_start
    la t0, trap
    csrw mtvec, t0
    li t0, FLOAT_AND_VECTOR_ON | TRAP_ON_WFI
    csrs mstatus, t0
    li t0, TIMER_INTERRUPT
    csrw mie, t0
    csrwi mcounteren, 7
    /* Each region ends at its bound: nothing, stack (rw), code (rx), nothing, data (rw). */
    bound pmpaddr0, radixlab_code - STACK_BYTES
    bound pmpaddr1, radixlab_code
    bound pmpaddr2, tohost
    bound pmpaddr3, radixlab_data
    bound pmpaddr4, radixlab_end
    li t0, 0x0b080d0b08
    csrw pmpcfg0, t0

next_command:
    la a1, command
    sd zero, (a1)               /* What remains at the end of the script. */
    li a2, 24
    jal read
    la t0, command
    ld t1, (t0)
    ld a1, 8(t0)
    ld a2, 16(t0)
    la ra, next_command
    li t0, READ
    beq t1, t0, read
    li t0, WRITE
    beq t1, t0, write
    li t0, RUN
    beq t1, t0, run
quit:
    li t0, 1
    sd t0, tohost, t1
1:  j 1b

/* Runs from radixlab_context until a trap, or until a1 ticks of the timer have passed. */
run:
    li t0, MTIME
    ld t0, (t0)
    add t0, t0, a1
    li t1, MTIMECMP
    sd t0, (t1)
    li t0, PREVIOUS_MODE
    csrc mstatus, t0
    la x31, radixlab_context
    ld t0, (x31)
    csrw mepc, t0
    .irp n, BELOW_X31, 31
    ld x\n, 8 * \n(x31)
    .endr
    mret

    .p2align 2
trap:
    csrw mscratch, x31
    la x31, radixlab_context
    .irp n, BELOW_X31
    sd x\n, 8 * \n(x31)
    .endr
    csrr t0, mscratch
    sd t0, 8 * 31(x31)
    csrr t0, mcause
    sd t0, 8 * 32(x31)
    csrr t0, mtval
    sd t0, 8 * 33(x31)
    csrr s0, mepc
    sd s0, (x31)
    mv a1, x31
    li a2, 8 * 34
    jal write
    la t0, radixlab_return
    beq s0, t0, next_command
    j quit

/* The host moves a2 bytes at a1 from its standard input, or to its standard output. */
read:
    li t0, SYS_READ
    li a0, 0
    j 1f
write:
    li t0, SYS_WRITE
    li a0, 1
1:  la t1, request
    sd t0, (t1)
    sd a0, 8(t1)
    sd a1, 16(t1)
    sd a2, 24(t1)
    fence
    sd t1, tohost, t0
    la t1, fromhost
2:  ld t0, (t1)
    beqz t0, 2b
    sd zero, (t1)
    fence
    ret

/* From here on, user mode. */
    .weak setup
symbol radixlab_setup
    la s0, radixlab_constructors
1:  la t0, radixlab_constructors_end
    beq s0, t0, 2f
    ld t0, (s0)
    addi s0, s0, 8
    jalr t0
    j 1b
2:  ld t0, setup_or_zero
    beqz t0, radixlab_return
    jr t0

symbol radixlab_call
    tail bench

/* These two carry the registers that the context lacks from one run of Spike to another. */
.macro move_registers float, vector
    la t0, floats
    .irp n, 0, BELOW_X31, 31
    \float f\n, 8 * \n(t0)
    .endr
    beqz a0, 1f                 /* The bytes in a vector register, if there are any. */
    la t0, vectors
    slli t1, a0, 3
    .irp n, 0, 8, 16, 24
    \vector v\n, (t0)
    add t0, t0, t1
    .endr
1:  la t0, controls
.endm

symbol radixlab_save
    move_registers fsd, vs8r.v
    frcsr t1
    sd t1, (t0)
    beqz a0, radixlab_return
    csrr t1, vl
    sd t1, 8(t0)
    csrr t1, vtype
    sd t1, 16(t0)
    csrr t1, vcsr
    sd t1, 24(t0)
    ret

symbol radixlab_restore
    move_registers fld, vl8re64.v
    ld t1, (t0)
    fscsr t1
    beqz a0, radixlab_return
    ld t1, 8(t0)
    ld t2, 16(t0)
    vsetvl zero, t1, t2
    ld t1, 24(t0)
    csrw vcsr, t1
    ret

/* One turn of this loop is what every engine reports. */
    .p2align 6
symbol radixlab_loop
1:  call bench
    addi s0, s0, -1
    bnez s0, 1b                 /* To a global symbol, this would be two instructions. */
symbol radixlab_loop_end
symbol radixlab_return
    ecall
    .p2align 6                  /* The program's code follows, and starts a cache line. */

    .section .rodata
    .p2align 3
setup_or_zero:
    .quad setup

    .section .monitor, "aw"
    .p2align 6
symbol tohost
    .quad 0
symbol fromhost
    .quad 0
request:
    .skip 64
command:
    .skip 24
symbol radixlab_context
    .skip 8 * 34

    .bss
    .p2align 6
floats:
    .skip 8 * 32
controls:
    .skip 64
vectors:
    .skip 32 * 512              /* Spike's VLEN stops at 4,096. */
