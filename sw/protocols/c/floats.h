/* Between integer limbs and floating-point ones, as in Bernstein's course of 2006. */
#ifndef RADIXLAB_FLOATS_H
#define RADIXLAB_FLOATS_H

#include "limbs.h"

union number {
  uint64_t word;
  double value;
};

/* 3 * 2^(offset + 51). Near it, adding 1 to a double's word adds 2^offset to its value. */
INLINE union number alpha(int offset) {
  return (union number){.word = (uint64_t)(1075 + offset) << 52 | (uint64_t)1 << 51};
}

/* Each limb becomes its remainder nearest to zero, and then a double that includes its weight. */
INLINE void to_floats(uint64_t *element, const struct layout *layout) {
  int64_t carry = 0;
  for (int i = 0; i < layout->limbs; i++) {
    int width = layout->offset[i + 1] - layout->offset[i];
    int64_t limb = (int64_t)element[layout->position[i]] + carry;
    carry = (limb + ((int64_t)1 << (width - 1))) >> width;
    element[layout->position[i]] = (uint64_t)(limb - (carry << width));
  }
  element[layout->position[0]] += (uint64_t)(19 * carry);
  for (int i = 0; i < layout->limbs; i++) {
    union number offset = alpha(layout->offset[i]);
    union number limb = {.word = offset.word + element[layout->position[i]]};
    limb.value -= offset.value;
    element[layout->position[i]] = limb.word;
  }
}

/* The first half of freezing: adds p, which makes every limb of a tight element positive. */
INLINE void to_integers(uint64_t *element, const struct layout *layout) {
  for (int i = 0; i < layout->limbs; i++) {
    int width = layout->offset[i + 1] - layout->offset[i];
    union number offset = alpha(layout->offset[i]), limb = {.word = element[layout->position[i]]};
    limb.value += offset.value;
    element[layout->position[i]] = limb.word - offset.word + ((uint64_t)1 << width) - (i ? 1 : 19);
  }
}

#endif
