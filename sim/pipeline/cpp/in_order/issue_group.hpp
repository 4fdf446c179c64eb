// The instructions that an in-order core issues together, and the ports that they hold.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "../common/records.hpp"

class IssueGroup {
public:
  struct Member {
    uint32_t ports;
    int32_t occupancy;
    Counters *counters;
    TimelineRow *row; // told its port when the group closes; may be null
  };

  explicit IssueGroup(int width) : width_(width) { owner_.fill(kFree); }

  // Issues in the first cycle from `earliest` that has a slot and a port, and returns that cycle.
  Cycle issue(const Member &member, Cycle earliest) {
    if (earliest > now_)
      move_to(earliest);
    while (!join(member))
      move_to(now_ + 1);
    return now_;
  }

  // The same, in the first such cycle for which `accepts` holds too.
  template <typename Accepts> Cycle issue(const Member &member, Cycle earliest, Accepts accepts) {
    if (earliest > now_)
      move_to(earliest);
    while (!(has_room(member) && accepts(now_)))
      move_to(now_ + 1);
    return issue(member, now_);
  }

  Cycle now() const { return now_; }
  void close() { move_to(now_ + 1); }

private:
  static constexpr int kFree = -1;

  bool has_room(const Member &member) const { return IssueGroup(*this).join(member); }

  bool join(const Member &member) {
    if (members_.size() == width_)
      return false;
    members_.push_back(member);
    uint32_t tried = 0;
    if (!member.ports || seat(members_.size() - 1, tried))
      return true;
    members_.pop_back();
    return false;
  }

  // An older member gives up its port if it can use another: an add makes way for a load.
  bool seat(int member, uint32_t &tried) {
    while (const uint32_t left = members_[member].ports & ~tried) {
      const int port = __builtin_ctz(left);
      tried |= 1u << port;
      if (free_at_[port] <= now_ && (owner_[port] == kFree || seat(owner_[port], tried))) {
        owner_[port] = member;
        taken_ |= 1u << port;
        return true;
      }
    }
    return false;
  }

  void move_to(Cycle cycle) {
    for (; taken_; taken_ &= taken_ - 1) {
      const int port = __builtin_ctz(taken_);
      const Member &member = members_[owner_[port]];
      free_at_[port] = now_ + member.occupancy;
      ++member.counters->port_uops[port];
      if (member.row)
        member.row->port = port;
      owner_[port] = kFree;
    }
    members_.clear();
    now_ = cycle;
  }

  const size_t width_;
  std::vector<Member> members_;
  std::array<int, kMaxPorts> owner_;
  std::array<Cycle, kMaxPorts> free_at_{};
  uint32_t taken_ = 0;
  Cycle now_ = 0;
};
