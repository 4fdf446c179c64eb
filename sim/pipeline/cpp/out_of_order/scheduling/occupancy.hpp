// How many entries of each queue are taken, and when they will be free again.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "../snapshot.hpp"
#include "calendar.hpp"

class Occupancy {
public:
  explicit Occupancy(const Config &config) : count_(config.scheduler_count) {
    for (int queue = 0; queue < count_; ++queue) {
      room_[queue] = size_[queue] = config.schedulers[queue].size;
      ports_[queue] = config.schedulers[queue].ports;
      for (uint32_t rest = ports_[queue]; rest; rest &= rest - 1)
        queue_of_[__builtin_ctz(rest)] = queue;
    }
    room_[loads()] = config.waiting_loads;
  }

  // Loads that lack their data count as one more queue.
  int loads() const { return count_; }
  int queue_of(int port) const { return queue_of_[port]; }
  uint32_t ports(int queue) const { return ports_[queue]; }

  // Negative by the number of uops in the queue's own waiting room.
  int room(int queue) const { return room_[queue]; }
  int held(int queue) const { return size_[queue] - room_[queue]; }

  HOT uint32_t full_ports() const {
    uint32_t full = 0;
    for (int queue = 0; queue < count_; ++queue)
      full |= room_[queue] > 0 ? 0 : ports_[queue];
    return full;
  }

  void take(int queue) { --room_[queue]; }

  HOT void free_at(int queue, Cycle when, Cycle now) {
    if (when <= now) {
      ++room_[queue];
    } else {
      ++freed_[std::min(when, now + kHorizon - 1)][queue];
      frees_later_ = true;
    }
  }

  HOT void start_cycle(Cycle now) {
    Counts &freed = freed_[now];
    for (int queue = 0; frees_later_ && queue <= count_; ++queue)
      room_[queue] += std::exchange(freed[queue], 0);
  }

  bool frees_any(Cycle now) {
    return std::any_of(&freed_[now][0], &freed_[now][count_] + 1, [](int n) { return n; });
  }

  void describe(Snapshot &state) {
    for (int queue = 0; queue <= count_; ++queue) {
      state.add(room_[queue]);
      for (int ahead = 1; frees_later_ && ahead < kHorizon; ++ahead)
        state.add(freed_[state.now() + ahead][queue]);
    }
  }

private:
  using Counts = std::array<int, kMaxPorts + 1>;

  const int count_;
  Counts room_{}, size_{};
  std::array<uint32_t, kMaxPorts> ports_{};
  std::array<int, kMaxPorts> queue_of_{};
  Calendar<Counts> freed_;
  bool frees_later_ = false; // On many cores, no entry ever is.
};
