// Finds the recent store that a load overlaps.
#pragma once

#include <algorithm>
#include <array>

#include "../../common/records.hpp"
#include "../../common/ring.hpp"

class StoreHistory {
public:
  struct Written {
    uint64_t start, end;
  };

  explicit StoreHistory(int depth) : depth_(depth), stores_(depth) { newest_at_.fill(-1); }

  HOT void add(uint64_t start, uint64_t end) {
    each_word(start, end, [&](int64_t &newest) { newest = stores_.tail(); });
    stores_.push() = {start, end};
  }

  // How many stores back, or 0. The search starts at the newest that could overlap, which is nearly
  // always the answer or too old.
  HOT int find(uint64_t start, uint64_t end) {
    int64_t number = -1;
    each_word(start, end, [&](int64_t newest) { number = std::max(number, newest); });
    for (; number >= 0 && stores_.tail() - number <= depth_; --number) {
      if (stores_[number].start < end && start < stores_[number].end)
        return stores_.tail() - number;
    }
    return 0;
  }

  const Written &back(int count) { return stores_[stores_.tail() - count]; }

private:
  template <typename Visit> HOT void each_word(uint64_t start, uint64_t end, Visit visit) {
    uint64_t word = start / 8;
    do
      visit(newest_at_[word % newest_at_.size()]);
    while (word++ < (end - 1) / 8);
  }

  const int depth_;
  Ring<Written> stores_;
  std::array<int64_t, 2048> newest_at_; // the last store to any word with these low address bits
};
