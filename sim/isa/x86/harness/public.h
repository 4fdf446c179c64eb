/* The instructions behind BENCH_PUBLIC and BENCH_PUBLIC_BYTES in bench.h. */
#define RADIXLAB_PUBLIC_REGISTER "{nopl 0x7075626c(%q0)|nop dword ptr [%q0 + 0x7075626c]}"
#define RADIXLAB_PUBLIC_MEMORY "{nopl 0x7075626c(%0, %1)|nop dword ptr [%0 + %1 + 0x7075626c]}"
