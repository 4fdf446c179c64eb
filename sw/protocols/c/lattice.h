/* Lagrange's reduction with shifts in place of quotients, after Pornin (2020). Variable time. */
#ifndef RADIXLAB_LATTICE_H
#define RADIXLAB_LATTICE_H

#include "words.h"

/* In two's complement. */
struct wide {
  uint64_t word[8];
};

/* A vector of the lattice, modulo 2^128, and its exact squared length. */
struct vector {
  uint128 numerator, denominator;
  struct wide norm;
};

INLINE struct wide wide_product(const uint64_t a[4], const uint64_t b[4], uint64_t plus) {
  struct wide product = {{plus}};
  for (int i = 0; i < 4; i++) {
    uint128 sum = 0;
    for (int j = 0; j < 4; j++) {
      sum = (sum >> 64) + (uint128)a[i] * b[j] + product.word[i + j];
      product.word[i + j] = (uint64_t)sum;
    }
    product.word[i + 4] = (uint64_t)(sum >> 64);
  }
  return product;
}

/* Of the low `words` words: a += b << shift, or a -= b << shift if `flip` is all ones. */
INLINE void add_shifted(struct wide *a, const struct wide *b, int shift, uint64_t flip, int words) {
  uint64_t below = 0, carry = flip & 1;
  for (int i = shift / 64, j = 0; i < words; below = b->word[j], i++, j++) {
    uint64_t shifted = b->word[j] << shift % 64 | below >> 1 >> (63 - shift % 64);
    uint128 sum = (uint128)a->word[i] + (shifted ^ flip) + carry;
    a->word[i] = (uint64_t)sum;
    carry = (uint64_t)(sum >> 64);
  }
}

INLINE uint64_t sign_of(const struct wide *a, int words) { return -(a->word[words - 1] >> 63); }

/* The bits below the sign. */
INLINE int wide_length(const struct wide *a, int words) {
  for (int i = words - 1; i >= 0; i--)
    if (a->word[i] != sign_of(a, words))
      return 64 * i + 64 - __builtin_clzll(a->word[i] ^ sign_of(a, words));
  return 0;
}

INLINE int is_less(const struct wide *a, const struct wide *b, int words) {
  while (--words && a->word[words] == b->word[words]) {
  }
  return a->word[words] < b->word[words];
}

/* A fraction that is k modulo `order`, with both parts below 2^127 in size. */
INLINE struct vector short_fraction_vartime(const uint64_t k[4], const uint64_t order[4]) {
  struct vector pair[2] = {
      {(uint128)order[1] << 64 | order[0], 0, wide_product(order, order, 0)},
      {(uint128)k[1] << 64 | k[0], 1, wide_product(k, k, 1)},
  };
  struct vector *u = &pair[0], *v = &pair[1];
  struct wide dot = wide_product(order, k, 0);
  for (int words = 8;;) {
    if (is_less(&u->norm, &v->norm, words)) {
      struct vector *shorter = u;
      u = v, v = shorter;
    }
    int length = wide_length(&v->norm, words);
    if (length <= 254)
      return *v;
    /* The longer vector's norm bounds all three numbers, and it only shrinks. */
    if (wide_length(&u->norm, words) < 64 * words - 68)
      words--;
    int shift = wide_length(&dot, words) - length;
    shift = shift < 0 ? 0 : shift;
    uint64_t subtracts = ~sign_of(&dot, words);
    uint128 sign = subtracts ? -(uint128)1 : 1;
    u->numerator += shift < 128 ? sign * v->numerator << shift : 0;
    u->denominator += shift < 128 ? sign * v->denominator << shift : 0;
    /* The norm changes by the old and the new inner product, each times the multiplier. */
    add_shifted(&u->norm, &dot, shift, subtracts, words);
    add_shifted(&dot, &v->norm, shift, subtracts, words);
    add_shifted(&u->norm, &dot, shift, subtracts, words);
  }
}

#endif
