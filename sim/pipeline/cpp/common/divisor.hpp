// Division by a size from the core file. Most are powers of two, which a shift divides by sooner.
#pragma once

#include <cstdint>

class Divisor {
public:
  explicit Divisor(uint64_t value)
      : value_(value), shift_(value & (value - 1) ? -1 : __builtin_ctzll(value)) {}

  uint64_t quotient(uint64_t number) const {
    return shift_ < 0 ? number / value_ : number >> shift_;
  }
  uint64_t remainder(uint64_t number) const { return number - quotient(number) * value_; }

private:
  uint64_t value_;
  int shift_;
};
