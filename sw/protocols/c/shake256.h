#ifndef RADIXLAB_SHAKE256_H
#define RADIXLAB_SHAKE256_H

struct piece {
  const unsigned char *bytes;
  unsigned long long length;
};

/* SHAKE256 of the pieces, one after the other. */
void radixlab_shake256(unsigned char *digest, unsigned digest_length, const struct piece *pieces,
                       unsigned count);

#endif
