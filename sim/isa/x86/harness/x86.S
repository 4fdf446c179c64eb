/* The parts of the harness whose exact instructions matter. */
    .intel_syntax noprefix

.macro function name
    .p2align 6
    .globl \name
    .type \name, @function
\name:
.endm

/* The linker puts the paths of this installation's libraries first. Starting a new page after them
   keeps every address, and so the code, the same wherever radixlab is installed. */
    .section .rodata
    .p2align 12
    .byte 0

    .text

function radixlab_syscall
    mov rax, rdi
    mov rdi, rsi
    mov rsi, rdx
    mov rdx, rcx
    mov r10, r8
    syscall
    ret

/* The counts in these two are IMULS_PER_ROUND and NOPS_PER_ROUND of timing.c. */
function radixlab_imul_chain
1:  .rept 100
    imul rax, rax
    .endr
    dec rdi
    jnz 1b
    ret

function radixlab_nops
1:  .rept 479                   /* The fused dec and jnz take the last slot. */
    nop
    .endr
    dec rdi
    jnz 1b
    ret

/* The same chain, with radixlab_held_stores stores after every 25 products. They cannot leave
   the store buffer before those retire, so if they do not fit, the next 25 start late. */
function radixlab_chain_with_stores
    shl rdi, 2
    imul rdx, [rip + radixlab_held_stores], -4
    lea rcx, [rip + 2f]
    add rcx, rdx
1:  .rept 25
    imul rax, rax
    .endr
    jmp rcx
    .rept 128                   /* Four bytes each. */
    mov [rsp - 8], edx
    .endr
2:  dec rdi
    jnz 1b
    ret

/* From its return on, the caller runs under the tracer. */
function radixlab_enter_tracer
    pop qword ptr [rip + radixlab_slots]
    jmp radixlab_dispatch

function radixlab_dispatch
    mov [rip + program_rsp], rsp
    lea rsp, [rip + dispatch_stack_top]
    pushfq
    cld
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbx, rax
    push \register
    .endr
    mov rdi, rsp
    push rax                    /* Aligns the stack. */
    call radixlab_next_block
    mov [rip + next_copy], rax
    pop rax
    .irp register, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    pop \register
    .endr
    popfq
    mov rsp, [rip + program_rsp]
    jmp [rip + next_copy]

function radixlab_checked_call
    .irp register, rbx, rbp, r12, r13, r14, r15
    push \register
    mov \register, [rip + canary]
    add qword ptr [rip + canary], 1
    .endr
    mov [rip + caller_rsp], rsp
    mov rsp, [rip + radixlab_stack_top]
    call bench
    mov rsp, [rip + caller_rsp]
    xor eax, eax
    .irp register, r15, r14, r13, r12, rbp, rbx
    sub qword ptr [rip + canary], 1
    xor \register, [rip + canary]
    neg \register               /* Sets the carry unless it is zero. */
    adc eax, eax
    pop \register
    .endr
    ret

/* Microbenchmarks read xmm14 and xmm15 as constants. On an Ice Lake, an instruction that reads a
   register left by a zeroing idiom, or never written, takes three cycles longer. */
function radixlab_repeat
    pcmpeqd xmm14, xmm14
    pcmpeqd xmm15, xmm15
    push rbx
    push rbp
    mov rbx, rdi
    mov rbp, rsp
    mov rsp, [rip + radixlab_stack_top]
    jmp radixlab_loop

/* One turn of this loop is what every engine reports. */
function radixlab_loop
    call bench
    dec rbx
    jnz radixlab_loop
    .globl radixlab_loop_end
radixlab_loop_end:
    mov rsp, rbp
    pop rbp
    pop rbx
    ret
    .p2align 6                  /* The program's code follows, and starts a cache line. */

    .data
    .p2align 3
canary:
    .quad 0x5ca1ab1e0ddba110

    .bss
    .p2align 6
caller_rsp:
    .skip 8
program_rsp:
    .skip 8
next_copy:
    .skip 8
    .p2align 6
    .skip 65536
dispatch_stack_top:

    .section .note.GNU-stack, "", @progbits
