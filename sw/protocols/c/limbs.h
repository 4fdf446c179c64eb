/* Between 32-byte strings and the limbs of an element modulo 2^255 - 19, in constant time. */
#ifndef RADIXLAB_LIMBS_H
#define RADIXLAB_LIMBS_H

#include "words.h"

/* Bit 255 is ignored, as RFC 7748 asks. */
INLINE void decode(uint64_t *element, const struct layout *layout, const unsigned char *bytes) {
  uint64_t words[5] = {0};
  for (int i = 0; i < 4; i++)
    words[i] = load_word(bytes + 8 * i);
  words[3] &= UINT64_MAX >> 1;
  for (int i = 0; i < layout->limbs; i++) {
    int at = layout->offset[i], width = layout->offset[i + 1] - at;
    uint128 window = (uint128)words[at / 64 + 1] << 64 | words[at / 64];
    element[layout->position[i]] = (uint64_t)(window >> at % 64) & UINT64_MAX >> (64 - width);
  }
}

INLINE void add_small(uint64_t sum[4], const uint64_t words[4], uint64_t small) {
  uint128 carry = small;
  for (int i = 0; i < 4; i++) {
    carry += words[i];
    sum[i] = (uint64_t)carry;
    carry >>= 64;
  }
}

/* The least residue of a tight element. */
INLINE void encode(unsigned char *bytes, const struct layout *layout, const uint64_t *element) {
  uint64_t words[4], plus_19[4];
  uint128 pending = 0;
  for (int word = 0, i = 0; word < 4; word++) {
    for (; i < layout->limbs && layout->offset[i] / 64 == word; i++)
      pending += (uint128)element[layout->position[i]] << layout->offset[i] % 64;
    words[word] = (uint64_t)pending;
    pending >>= 64;
  }
  uint64_t overflow = (uint64_t)pending << 1 | words[3] >> 63;
  words[3] &= UINT64_MAX >> 1;
  add_small(words, words, 19 * overflow);
  /* Now below 2p. It is p or more exactly if adding 19 reaches bit 255. */
  add_small(plus_19, words, 19);
  add_small(words, words, 19 * (plus_19[3] >> 63));
  words[3] &= UINT64_MAX >> 1;
  for (int i = 0; i < 4; i++)
    store_word(bytes + 8 * i, words[i]);
}

#endif
