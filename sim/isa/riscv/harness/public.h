/* The instructions behind BENCH_PUBLIC and BENCH_PUBLIC_BYTES in bench.h. */
#define RADIXLAB_PUBLIC_REGISTER "slt zero, %0, zero"
#define RADIXLAB_PUBLIC_MEMORY "sltu zero, %0, %1"
