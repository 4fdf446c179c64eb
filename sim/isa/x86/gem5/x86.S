/* The parts of start.c that need particular instructions, for x86-64. */
    .intel_syntax noprefix

.macro symbol name
    .globl \name
\name:
.endm

.macro mark                     /* gem5's pseudo-instruction m5_exit, with no delay. */
    xor edi, edi
    .byte 0x0f, 0x04, 0x21, 0x00
.endm

    .text
symbol _start
    and rsp, -4096
    call radixlab_main
    mov eax, 231                /* exit_group */
    xor edi, edi
    syscall

symbol radixlab_read
    xor eax, eax
    jmp 1f
symbol radixlab_write
    mov eax, 1
1:  mov rdx, rsi
    mov rsi, rdi
    mov edi, eax                /* Each call's number is also its descriptor. */
    syscall
    ret

symbol radixlab_repeat
    push rbx
    mov rbx, rdi
    mark
    test rbx, rbx
    jz radixlab_loop_end
    jmp radixlab_loop

    .p2align 6
symbol radixlab_loop
    call bench
    dec rbx
    jnz radixlab_loop
symbol radixlab_loop_end
    mark
    pop rbx
    ret
    .p2align 6
symbol radixlab_start_end

    .section .note.GNU-stack, "", @progbits
