// Reorder-buffer slots and integer, vector and flag registers: four counts in one word, so that one
// subtraction takes or tests them all.
#pragma once

#include "../../common/records.hpp"

class Resources {
public:
  Resources() = default;

  static Resources of(const Uop &uop) {
    return {uop.starts_slot, uop.integer_registers, uop.vector_registers, uop.flag_registers};
  }
  static Resources of(const Config &config) {
    return {config.reorder_buffer, config.integer_registers, config.vector_registers,
            config.flag_registers};
  }

  bool covers(Resources wanted) const { return !shortfall(wanted); }
  bool covers_registers(Resources wanted) const { return !(shortfall(wanted) >> kBits); }

  void operator+=(Resources other) { counts_ += other.counts_; }
  void operator-=(Resources other) { counts_ -= other.counts_; }

private:
  static constexpr int kBits = 16;
  static constexpr uint64_t kSigns = 0x8000800080008000;

  Resources(int64_t slots, int64_t integers, int64_t vectors, int64_t flags)
      : counts_(slots | integers << kBits | vectors << 2 * kBits | flags << 3 * kBits) {}

  // A count that is too small borrows from its own top bit, and never from the next count.
  uint64_t shortfall(Resources wanted) const {
    return ~((counts_ | kSigns) - wanted.counts_) & kSigns;
  }

  uint64_t counts_ = 0;
};
