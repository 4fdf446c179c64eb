// The state of the stages at the end of a cycle, with times counted from that cycle and uops from
// the oldest in flight. From equal snapshots, equal steps take the same course.
//
// That holds only if every stage's `describe` lists all that it carries from one cycle to the next,
// or what determines it. Listing too much is harmless.
#pragma once

#include <algorithm>
#include <vector>

#include "../common/records.hpp"

class Snapshot {
public:
  void start(Cycle now, int64_t oldest) {
    now_ = now;
    oldest_ = oldest;
    values_.clear();
  }

  Cycle now() const { return now_; }

  template <typename... Values> void add(Values... values) {
    values_.insert(values_.end(), {int64_t(values)...});
  }

  int64_t time(Cycle when) const { return when == kNotYet ? kNotYet : when - now_; }
  // For a time that stops mattering once it has come.
  int64_t deadline(Cycle when) const { return time(std::max(when, now_)); }
  // Uops that have retired are all alike.
  int64_t uop(int64_t id) const {
    return id == kNotYet ? kNotYet : std::max(id, oldest_ - 1) - oldest_;
  }
  // The same from a uop's low bits, if it is in flight.
  int64_t tag(uint16_t bits) const { return uint16_t(bits - oldest_); }

  bool operator==(const Snapshot &other) const { return values_ == other.values_; }

private:
  Cycle now_ = 0;
  int64_t oldest_ = 0;
  std::vector<int64_t> values_;
};
