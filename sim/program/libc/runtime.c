/* What compilers call unasked. Each routine is weak, so a program may bring its own. */
#include "string.h"

#include <stdint.h>

#define WEAK __attribute__((weak))

typedef uint64_t __attribute__((may_alias)) word;
typedef unsigned __int128 u128;
typedef __int128 i128;

static void *copy_upwards(void *to, const void *from, size_t size) {
  char *out = to;
  const char *in = from;
  if (((uintptr_t)out | (uintptr_t)in) % sizeof(word) == 0)
    for (; size >= sizeof(word); size -= sizeof(word), out += sizeof(word), in += sizeof(word))
      *(word *)out = *(const word *)in;
  while (size--)
    *out++ = *in++;
  return to;
}

WEAK void *memcpy(void *restrict to, const void *restrict from, size_t size) {
  return copy_upwards(to, from, size);
}

WEAK void *memmove(void *to, const void *from, size_t size) {
  if ((uintptr_t)to - (uintptr_t)from >= size)
    return copy_upwards(to, from, size);
  while (size--)
    ((char *)to)[size] = ((const char *)from)[size];
  return to;
}

WEAK void *memset(void *to, int value, size_t size) {
  char *out = to;
  if ((uintptr_t)out % sizeof(word) == 0)
    for (; size >= sizeof(word); size -= sizeof(word), out += sizeof(word))
      *(word *)out = (uint8_t)value * (UINT64_MAX / 255);
  while (size--)
    *out++ = (char)value;
  return to;
}

WEAK int memcmp(const void *left, const void *right, size_t size) {
  const uint8_t *a = left, *b = right;
  for (size_t i = 0; i < size; i++)
    if (a[i] != b[i])
      return a[i] - b[i];
  return 0;
}

WEAK int bcmp(const void *left, const void *right, size_t size) {
  return memcmp(left, right, size);
}

WEAK size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length])
    length++;
  return length;
}

WEAK u128 __udivti3(u128 dividend, u128 divisor) {
  u128 quotient = 0;
  for (int bit = 127; bit >= 0; bit--)
    if (dividend >> bit >= divisor) {
      dividend -= divisor << bit;
      quotient |= (u128)1 << bit;
    }
  return quotient;
}

WEAK u128 __umodti3(u128 dividend, u128 divisor) {
  return dividend - __udivti3(dividend, divisor) * divisor;
}

static u128 magnitude(i128 value) { return value < 0 ? -(u128)value : (u128)value; }

WEAK i128 __divti3(i128 dividend, i128 divisor) {
  u128 quotient = __udivti3(magnitude(dividend), magnitude(divisor));
  return (i128)((dividend < 0) != (divisor < 0) ? -quotient : quotient);
}

WEAK i128 __modti3(i128 dividend, i128 divisor) {
  u128 remainder = __umodti3(magnitude(dividend), magnitude(divisor));
  return (i128)(dividend < 0 ? -remainder : remainder);
}
