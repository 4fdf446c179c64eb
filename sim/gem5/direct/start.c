/* A program's life on gem5. Standard input gives the buffers, and then the number of calls in each
 * run, until it ends. bench_output goes to standard output after the first run. */
#include <stdint.h>

struct buffer {
  void *address;
  uint64_t size;
};

long radixlab_read(void *data, uint64_t size);
long radixlab_write(const void *data, uint64_t size);
/* `calls` turns of the calling loop, between two marks that stop the simulation. */
void radixlab_repeat(uint64_t calls);

void setup(void) __attribute__((weak));
extern void (*__init_array_start[])(void), (*__init_array_end[])(void);
static void (*volatile const setup_or_null)(void) = setup;

void radixlab_main(void) {
  struct buffer input, secret, output;
  radixlab_read(&input, sizeof input);
  radixlab_read(&secret, sizeof secret);
  radixlab_read(&output, sizeof output);
  radixlab_read(input.address, input.size);
  radixlab_read(secret.address, secret.size);
  for (void (**constructor)(void) = __init_array_start; constructor < __init_array_end;)
    (*constructor++)();
  if (setup_or_null)
    setup_or_null();

  uint64_t calls;
  for (int run = 0; radixlab_read(&calls, sizeof calls) == sizeof calls; run++) {
    radixlab_repeat(calls);
    if (run == 0)
      radixlab_write(output.address, output.size);
  }
}
