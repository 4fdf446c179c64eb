// The uops of one cycle, for cores that spread them over the ports together.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "../window.hpp"
#include "occupancy.hpp"
#include "steering.hpp"

class Group {
public:
  explicit Group(int64_t capacity) : members_(capacity) {}

  bool empty() const { return !size_; }
  InFlight **begin() { return members_.data(); }
  InFlight **end() { return begin() + size_; }
  bool ends_with(Tag tag) const { return size_ && members_[size_ - 1]->tag == tag; }

  HOT void add(InFlight &entry) {
    members_[size_++] = &entry;
    choices_ |= uint64_t{1} << entry.uop->choices;
  }

  void clear() { size_ = choices_ = 0; }

  // Gives each uop a port and a queue, those with the least choice first. Says whether they fit.
  HOT bool steer(Steering &steering, const Occupancy &occupancy) {
    std::array<uint8_t, kMaxPorts> joining{};
    uint32_t full = occupancy.full_ports();
    const auto join = [&](InFlight &entry, int queue) HOT {
      const int room = occupancy.room(entry.queue = queue) - ++joining[queue];
      full |= room > 0 ? 0 : occupancy.ports(queue);
      return room >= 0 || !occupancy.held(queue);
    };
    for (uint64_t rest = choices_ & ~uint64_t{1}; rest; rest &= rest - 1) {
      for (InFlight *entry : *this) {
        if (entry->uop->choices != __builtin_ctzll(rest))
          continue;
        entry->port = steering.in_turn(*entry->uop, full);
        if (!join(*entry, occupancy.queue_of(entry->port)))
          return false;
      }
    }
    put_in_order();
    // A store's data follows its address.
    for (size_t i = 1; choices_ & 1 && i < size_; ++i) {
      if (!members_[i]->ports && !join(*members_[i], members_[i - 1]->queue))
        return false;
    }
    return true;
  }

private:
  // Of the ports chosen, older computations get the earlier ones, where they can use them.
  HOT void put_in_order() {
    InFlight **const last = end();
    for (InFlight **first = begin(); first + 1 != last; ++first) {
      InFlight &older = **first;
      if (older.uop->kind != kCompute)
        continue;
      for (InFlight **second = first + 1; second != last; ++second) {
        InFlight &younger = **second;
        const uint32_t earlier = older.ports & ((1u << older.port) - 1);
        if (earlier >> (younger.port & (kMaxPorts - 1)) & younger.ports >> older.port & 1) {
          std::swap(older.port, younger.port);
          std::swap(older.queue, younger.queue);
        }
      }
    }
  }

  std::vector<InFlight *> members_;
  size_t size_ = 0;
  uint64_t choices_ = 0; // a bit for each number of ports that some member can choose from
};
