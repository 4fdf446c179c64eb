/* Takes raw samples for the native engine, which decides what they are worth. */
#include "harness.h"

#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { IMULS_PER_ROUND = 100, NOPS_PER_ROUND = 480, CHAIN_ROUNDS = 100, NOP_ROUNDS = 400 };
enum { CHAINS_PER_SAMPLE = 4, LARGEST_BATCH = 256 };

void radixlab_imul_chain(uint64_t rounds);
void radixlab_chain_with_stores(uint64_t rounds);
void radixlab_nops(uint64_t rounds);

uint64_t radixlab_held_stores;

struct sample {
  uint64_t nops_before, chain_before, bench, chain_after, nops_after, context_switches;
  uint64_t stores_before, stores_after;
};

static int counter = -1;
static uint64_t clock_cost;

/* The first read that fails, is short, or shows that the counter had to take turns, gives it up. */
static uint64_t now(void) {
  if (counter >= 0) {
    struct {
      uint64_t count, time_enabled, time_running;
    } reading;
    long size = radixlab_syscall(SYS_read, counter, (long)&reading, sizeof reading, 0);
    if (size == sizeof reading && reading.time_running == reading.time_enabled)
      return reading.count;
    counter = -1;
  }
  uint32_t low, high;
  __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high)::"memory");
  return (uint64_t)high << 32 | low;
}

static __attribute__((noinline)) uint64_t ticks_of(void (*work)(uint64_t), uint64_t amount) {
  uint64_t start = now();
  work(amount);
  uint64_t ticks = now() - start;
  return ticks > clock_cost ? ticks - clock_cost : 1;
}

static uint64_t fewest_ticks(void (*work)(uint64_t), uint64_t amount, int tries) {
  uint64_t fewest = UINT64_MAX;
#pragma GCC unroll 1 /* A longer harness would move the program that follows it. */
  while (tries--) {
    uint64_t ticks = ticks_of(work, amount);
    fewest = ticks < fewest ? ticks : fewest;
  }
  return fewest;
}

static void nothing(uint64_t amount) { (void)amount; }

static void open_counter(void) {
  struct perf_event_attr cycles = {.type = PERF_TYPE_HARDWARE,
                                   .size = sizeof cycles,
                                   .config = PERF_COUNT_HW_CPU_CYCLES,
                                   .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING,
                                   .pinned = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
  counter = syscall(SYS_perf_event_open, &cycles, 0, -1, -1, 0);
  /* Some hypervisors offer a counter that stands still. */
  if (counter >= 0 &&
      fewest_ticks(radixlab_imul_chain, CHAIN_ROUNDS, 3) < IMULS_PER_ROUND * CHAIN_ROUNDS) {
    close(counter);
    counter = -1;
  }
}

static uint64_t context_switches(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void take(struct sample *sample, uint64_t calls) {
  uint64_t switches = context_switches();
  radixlab_nops(NOP_ROUNDS / 8);
  sample->nops_before = ticks_of(radixlab_nops, NOP_ROUNDS);
  sample->chain_before = ticks_of(radixlab_imul_chain, CHAIN_ROUNDS);
  sample->stores_before = ticks_of(radixlab_chain_with_stores, CHAIN_ROUNDS);
  radixlab_repeat(calls / 8 + 1); /* Takes the front end's caches back from the probes. */
  sample->bench = ticks_of(radixlab_repeat, calls);
  sample->stores_after = ticks_of(radixlab_chain_with_stores, CHAIN_ROUNDS);
  sample->chain_after = ticks_of(radixlab_imul_chain, CHAIN_ROUNDS);
  radixlab_nops(NOP_ROUNDS / 8);
  sample->nops_after = ticks_of(radixlab_nops, NOP_ROUNDS);
  sample->context_switches = context_switches() - switches;
}

void radixlab_time(void) {
  open_counter();
  clock_cost = fewest_ticks(nothing, 0, 200);

  uint64_t long_enough = CHAINS_PER_SAMPLE * fewest_ticks(radixlab_imul_chain, CHAIN_ROUNDS, 5);
  uint64_t calls = 1;
  while (fewest_ticks(radixlab_repeat, calls, 2) < long_enough)
    calls *= 2;
  uint64_t plan[] = {counter >= 0, calls, IMULS_PER_ROUND * CHAIN_ROUNDS,
                     NOPS_PER_ROUND * NOP_ROUNDS};
  radixlab_send(PLAN, plan, sizeof plan);
  radixlab_receive(&radixlab_held_stores, sizeof radixlab_held_stores);

  for (;;) {
    static struct sample samples[LARGEST_BATCH];
    uint64_t wanted;
    radixlab_receive(&wanted, sizeof wanted);
    wanted = wanted < LARGEST_BATCH ? wanted : LARGEST_BATCH;
    for (uint64_t i = 0; i < wanted; i++)
      take(&samples[i], calls);
    if (plan[0] != (counter >= 0)) /* The clock has changed, so the samples are worth nothing. */
      wanted = 0;
    radixlab_send(SAMPLES, samples, wanted * sizeof *samples);
  }
}
