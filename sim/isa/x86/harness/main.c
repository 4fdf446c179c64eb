/* Usage: program run|time|trace|audit CHANNEL. Fills the buffers, calls setup and then bench, and
 * sends the output. Everything travels over the channel, so stdout is the program's own. */
#include "harness.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { PAGE = 4096, STACK_BYTES = 16 << 20, GUARD_BYTES = 1 << 20, LONGEST_INSTRUCTION = 15 };

struct buffer {
  void *address;
  uint64_t size;
};

void setup(void) __attribute__((weak));

int radixlab_channel;
char *radixlab_stack_top;

static enum { RUN, TIME, TRACE, AUDIT } mode;
static enum { STARTING, IN_SETUP, IN_BENCH } phase;
static struct buffer output;
static uint64_t further_calls;
static _Alignas(PAGE) char stack[STACK_BYTES];

static void transfer(long call, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    long moved = radixlab_syscall(call, radixlab_channel, (long)data + done, size - done, 0);
    if (moved > 0)
      done += moved;
    else if (moved != -EINTR)
      radixlab_quit();
  }
}

void radixlab_send(enum message kind, const void *data, size_t size) {
  uint64_t header[] = {kind, size};
  /* One call, so that the tracer's own messages cannot come between the two parts. */
  struct iovec parts[] = {{header, sizeof header}, {(void *)data, size}};
  long sent = radixlab_syscall(SYS_writev, radixlab_channel, (long)parts, 2, 0);
  if (sent < (long)sizeof header)
    radixlab_quit();
  sent -= sizeof header;
  transfer(SYS_write, (const char *)data + sent, size - sent);
}

void radixlab_receive(void *data, size_t size) { transfer(SYS_read, data, size); }

void radixlab_quit(void) {
  for (;;)
    radixlab_syscall(SYS_exit_group, 0, 0, 0, 0);
}

static void report_fault(int signal, siginfo_t *info, void *context) {
  (void)context;
  struct {
    uint64_t signal, phase, overflowed;
    uint8_t instruction[LONGEST_INSTRUCTION + 1];
  } fault = {signal, phase, (uintptr_t)info->si_addr - (uintptr_t)stack < GUARD_BYTES, {0}};
  if (signal == SIGILL && info->si_code > 0)
    memcpy(fault.instruction, info->si_addr, LONGEST_INSTRUCTION);
  radixlab_send(FAULT, &fault, sizeof fault);
  radixlab_quit();
}

static void catch_faults(void) {
  static char fault_stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = fault_stack, .ss_size = sizeof fault_stack}, NULL);
  struct sigaction action = {.sa_sigaction = report_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
    sigaction(signals[i], &action, NULL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

/* Runs before the constructors of every library, some of which choose their code by CPUID. */
static void start(int argc, char **argv, char **environment) {
  (void)environment;
  if (argc != 3)
    radixlab_quit();
  static const char *const modes[] = {"run", "time", "trace", "audit"};
  for (mode = AUDIT; mode != RUN && strcmp(argv[1], modes[mode]);)
    mode--;
  radixlab_channel = atoi(argv[2]);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  catch_faults();

  struct buffer input, secret;
  radixlab_receive(&input, sizeof input);
  radixlab_receive(&secret, sizeof secret);
  radixlab_receive(&output, sizeof output);
  radixlab_receive(input.address, input.size);
  radixlab_receive(secret.address, secret.size);

  mprotect(stack, GUARD_BYTES, PROT_NONE);
  radixlab_stack_top = stack + STACK_BYTES - PAGE;
  if (mode == TIME) /* Each process draws its own chance of stack and data aliasing. */
    radixlab_stack_top -= (uintptr_t)&argc % PAGE / 64 * 64;
  if (mode == TRACE) {
    radixlab_prepare_tracer(0);
    radixlab_enter_tracer();
  }
  if (mode == AUDIT) { /* Copies have the same addresses, however those were randomised. */
    radixlab_prepare_tracer(1);
    radixlab_receive(&further_calls, sizeof further_calls);
    radixlab_fork_copies();
    radixlab_receive(secret.address, secret.size);
    radixlab_enter_tracer();
    radixlab_watch(secret.address, secret.size);
  }
}
__attribute__((used, section(".preinit_array"))) static __typeof__(start) *const run_start = start;

/* Linked with --wrap=main, so a source may keep a main of its own. */
int __wrap_main(void) {
  phase = IN_SETUP;
  if (setup)
    setup();
  phase = IN_BENCH;
  if (mode == AUDIT)
    radixlab_record();
  else
    radixlab_count_instructions();
  uint64_t clobbered = radixlab_checked_call();
  if (clobbered) {
    radixlab_send(CLOBBERED, &clobbered, sizeof clobbered);
    radixlab_quit();
  }
  radixlab_send(OUTPUT, output.address, output.size);

  if (mode == TIME)
    radixlab_time();
  if (mode == TRACE)
    radixlab_trace();
  if (further_calls)
    radixlab_repeat(further_calls);
  if (mode == AUDIT)
    radixlab_finish();
  radixlab_quit();
}
