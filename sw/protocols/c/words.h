/* What the C of every field and curve uses. */
#ifndef RADIXLAB_WORDS_H
#define RADIXLAB_WORDS_H

#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline, unused))

typedef unsigned __int128 uint128;

INLINE uint64_t load_word(const unsigned char *bytes) {
  uint64_t word;
  __builtin_memcpy(&word, bytes, 8);
  return word;
}

INLINE void store_word(unsigned char *bytes, uint64_t word) { __builtin_memcpy(bytes, &word, 8); }

/* Keeps the compiler from seeing that a mask has only two values, and branching on it. */
INLINE uint64_t hidden(uint64_t mask) {
  __asm__("" : "+r"(mask));
  return mask;
}

/* A compiler calls memcpy, memmove and memset unasked, and these take their place. The C library's
   would leave secrets where no wiping reaches: in AVX-512's further registers, and in those that
   the dynamic linker saves on the stack. `hidden` keeps each loop from becoming such a call. */
__asm__(".set memcpy, move_bytes\n.set memmove, move_bytes\n.set memset, set_bytes");

#ifdef __SSE2__
typedef uint64_t stride __attribute__((vector_size(16), aligned(1), may_alias));
#else
typedef uint64_t stride __attribute__((may_alias));
#endif

/* How many of the bytes can go a stride at a time. */
INLINE size_t in_strides(const void *to, const void *from, size_t size) {
  return ((uintptr_t)to | (uintptr_t)from) % _Alignof(stride) ? 0 : size - size % sizeof(stride);
}

static __attribute__((used)) void *move_bytes(char *to, const char *from, size_t size) {
  if ((uintptr_t)to - (uintptr_t)from < size) {
    for (size_t at = size; at; at = hidden(at - 1))
      to[at - 1] = from[at - 1];
    return to;
  }
  size_t at = 0;
  for (size_t end = in_strides(to, from, size); at < end; at = hidden(at + sizeof(stride)))
    *(stride *)(to + at) = *(const stride *)(from + at);
  for (; at < size; at = hidden(at + 1))
    to[at] = from[at];
  return to;
}

static __attribute__((used)) void *set_bytes(char *to, int byte, size_t size) {
  size_t at = 0;
  for (size_t end = in_strides(to, to, size); at < end; at = hidden(at + sizeof(stride)))
    *(stride *)(to + at) = (stride){0} + UINT64_MAX / 255 * (unsigned char)byte;
  for (; at < size; at = hidden(at + 1))
    to[at] = (char)byte;
  return to;
}

#endif
