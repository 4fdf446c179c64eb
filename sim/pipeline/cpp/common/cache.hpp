// A set-associative cache with least-recently-used replacement.
#pragma once

#include <algorithm>
#include <vector>

#include "divisor.hpp"
#include "records.hpp"

class Cache {
public:
  explicit Cache(const CacheConfig &config)
      : config_(config), line_bytes_(config.line_bytes), sets_(config.sets),
        tags_(size_t(config.sets) * config.ways, kEmpty) {}

  uint64_t line_of(uint64_t address) const { return line_bytes_.quotient(address); }

  // Whether the line was present; afterwards it is. A window of the uop cache takes several ways
  // and is lost with any one of them.
  bool touch(uint64_t line, int ways = 1) {
    const auto set = tags_.begin() + sets_.remainder(line) * config_.ways;
    if (ways == 1 && *set == line * 64)
      return true;
    bool hit = true;
    for (int part = 0; part < ways; ++part) {
      const uint64_t tag = line * 64 + part;
      // The tag goes to the front, and each way before its old place moves back by one.
      uint64_t moving = tag;
      for (int way = 0; way < config_.ways; ++way) {
        std::swap(moving, set[way]);
        if (moving == tag)
          break;
      }
      hit &= moving == tag;
    }
    return hit;
  }

private:
  static constexpr uint64_t kEmpty = ~uint64_t{0};
  const CacheConfig config_;
  const Divisor line_bytes_, sets_;
  std::vector<uint64_t> tags_;
};
