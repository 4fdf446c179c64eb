// The schedulers' entries: which queue a uop joins, when it gets in, and when its place is free.
#pragma once

#include <array>
#include <deque>
#include <utility>
#include <vector>

#include "calendar.hpp"
#include "steering.hpp"
#include "window.hpp"

// A uop that is kept outside has one more `unresolved`, and `admitted(id)` takes that away.
class Queues {
public:
  Queues(const Config &config, Window &window, Steering &steering)
      : config_(config), window_(window), steering_(steering), outside_(config.scheduler_count),
        line_(window.room()) {
    for (int index = 0; index < config.scheduler_count; ++index) {
      const SchedulerConfig &limits = config.schedulers[index];
      for (uint32_t rest = limits.ports; rest; rest &= rest - 1)
        queue_of_[__builtin_ctz(rest)] = index;
      if (limits.binding == kByGroup)
        group_ports_ |= limits.ports;
      if (limits.binding == kByBalance) {
        line_ports_ |= limits.ports;
        line_length_ += std::max(limits.waiting_room, 1);
      }
    }
  }

  bool holds_a_group() const { return !group_.empty(); }
  bool is_full(int queue) const { return held_[queue] >= config_.schedulers[queue].size; }
  bool can_load() const { return held_[kLoads] < config_.waiting_loads; }

  HOT bool has_room(uint32_t ports) const {
    if (!(ports & ~group_ports_))
      return true;
    return ports & ~line_ports_ ? queue_for(ports) >= 0 : line_.size() < line_length_;
  }

  // Takes the newest uop of the window, renamed in the given slot of this cycle.
  HOT void accept(int64_t id, int slot) {
    InFlight &entry = window_[id];
    held_[kLoads] += entry.uop->kind == kLoad;
    if (!entry.ports) {
      // A store's data needs no port, but waits in the queue that took the address.
      if (entry.uop->kind == kStoreData && !group_.empty() && group_.back() == id - 1) {
        group_.push_back(id);
        ++entry.unresolved;
      }
    } else if (!(entry.ports & ~group_ports_)) {
      group_.push_back(id);
      ++entry.unresolved;
    } else if (!(entry.ports & ~line_ports_)) {
      line_.push() = id;
      ++entry.unresolved;
    } else {
      join(id, slot);
    }
  }

  // After renaming.
  template <typename Callback> HOT void admit(Callback admitted) {
    if (!group_.empty())
      admit_group(admitted);
    for (int count = 0; count < config_.vector_rename_width && !line_.empty(); ++count) {
      if (!leave_line(window_[line_.front()]))
        return;
      admitted(line_.front());
      line_.pop();
    }
  }

  // The uop has been picked, at `when` or if that is later than `now`, will be.
  template <typename Callback>
  HOT void leave(const InFlight &entry, Cycle when, Cycle now, Callback admitted) {
    steering_.add_waiting(entry.steered_to, -1);
    const int queue = entry.scheduler;
    const SchedulerConfig &limits = config_.schedulers[queue];
    free_at(queue, when + limits.release_delay, now);
    if (limits.waiting_room && !outside_[queue].empty()) {
      const int64_t id = outside_[queue].front();
      outside_[queue].pop_front();
      admitted(id);
    }
  }

  HOT void finish_load(Cycle when, Cycle now) {
    free_at(kLoads, config_.waiting_loads > config_.load_buffer ? now : when, now);
  }

  HOT void start_cycle(Cycle now) {
    for (const int queue : freed_[now])
      --held_[queue];
    freed_[now].clear();
  }

private:
  static constexpr int kLoads = kMaxPorts; // loads that lack their data count as one more queue

  HOT void free_at(int queue, Cycle when, Cycle now) {
    if (when <= now)
      --held_[queue];
    else
      freed_[std::min(when, now + kHorizon - 1)].push_back(queue);
  }

  // The queue with the least wanted port for this uop, and of those the emptiest; -1 if all are
  // full. By emptiness alone, two kinds of uop in turn would each keep to one queue.
  HOT int queue_for(uint32_t ports) const {
    if (config_.scheduler_count == 1)
      return held_[0] < config_.schedulers[0].size + config_.schedulers[0].waiting_room ? 0 : -1;
    int best = -1;
    const auto load = [&](int index) {
      const uint32_t own = config_.schedulers[index].ports & ports;
      return std::pair(steering_.fewest_waiting(own), held_[index]);
    };
    for (int index = 0; index < config_.scheduler_count; ++index) {
      const SchedulerConfig &limits = config_.schedulers[index];
      if (!(limits.ports & ports) || held_[index] >= limits.size + limits.waiting_room)
        continue;
      if (best < 0 || load(index) < load(best))
        best = index;
    }
    return best;
  }

  HOT void join(int64_t id, int slot) {
    InFlight &entry = window_[id];
    entry.scheduler = queue_for(entry.ports);
    const SchedulerConfig &limits = config_.schedulers[entry.scheduler];
    entry.ports &= limits.ports;
    if (limits.binding == kAtRename)
      entry.ports = 1u << steering_.by_slot(*entry.uop, entry.ports, slot);
    steering_.add_waiting(entry.steered_to = entry.ports, 1);
    if (held_[entry.scheduler]++ >= limits.size && limits.waiting_room) {
      outside_[entry.scheduler].push_back(id);
      ++entry.unresolved;
    }
  }

  // A cycle's uops enter together, and nothing is renamed until they have.
  template <typename Callback> HOT void admit_group(Callback admitted) {
    if (!steer_group())
      return;
    for (const int64_t id : group_) {
      InFlight &entry = window_[id];
      entry.ports &= 1u << (entry.port & (kMaxPorts - 1));
      ++held_[entry.scheduler];
      admitted(id);
    }
    group_.clear();
  }

  // Spreads the group over the ports, those with the least choice first. Says whether it fits.
  HOT bool steer_group() {
    std::array<uint8_t, kMaxPorts> joining{};
    uint32_t full = 0;
    for (int queue = 0; queue < config_.scheduler_count; ++queue)
      full |= is_full(queue) ? config_.schedulers[queue].ports : 0;
    const auto join = [&](InFlight &entry, int queue) {
      const SchedulerConfig &limits = config_.schedulers[entry.scheduler = queue];
      const int room = limits.size - held_[queue] - ++joining[queue];
      full |= room > 0 ? 0 : limits.ports;
      return room >= 0 || !held_[queue];
    };
    uint64_t choices = 0;
    for (const int64_t id : group_)
      choices |= uint64_t{1} << window_[id].uop->choices;
    for (uint64_t rest = choices & ~uint64_t{1}; rest; rest &= rest - 1) {
      for (const int64_t id : group_) {
        InFlight &entry = window_[id];
        if (entry.uop->choices != __builtin_ctzll(rest))
          continue;
        entry.port = steering_.in_turn(*entry.uop, full);
        if (!join(entry, queue_of_[entry.port]))
          return false;
      }
    }
    put_in_order();
    for (size_t i = 1; choices & 1 && i < group_.size(); ++i) {
      InFlight &entry = window_[group_[i]];
      if (!entry.ports && !join(entry, window_[group_[i - 1]].scheduler))
        return false;
    }
    return true;
  }

  // Of the ports chosen, older computations get the earlier ones, where they can use them.
  HOT void put_in_order() {
    for (auto first = group_.begin(); first != group_.end(); ++first) {
      InFlight &older = window_[*first];
      for (auto second = first + 1; older.uop->kind == kCompute && second != group_.end();) {
        InFlight &younger = window_[*second++];
        if (younger.ports && younger.port < older.port && older.ports >> younger.port & 1 &&
            younger.ports >> older.port & 1) {
          std::swap(older.port, younger.port);
          std::swap(older.scheduler, younger.scheduler);
        }
      }
    }
  }

  // The oldest uop of the shared waiting room goes to a port whose queue has room.
  HOT bool leave_line(InFlight &entry) {
    uint32_t open = 0;
    for (uint32_t rest = entry.ports; rest;) {
      const int queue = queue_of_[__builtin_ctz(rest)];
      open |= is_full(queue) ? 0 : rest & config_.schedulers[queue].ports;
      rest &= ~config_.schedulers[queue].ports;
    }
    if (!open)
      return false;
    const int imbalance = config_.schedulers[queue_of_[__builtin_ctz(open)]].imbalance;
    entry.port = steering_.by_balance(open, imbalance);
    entry.scheduler = queue_of_[entry.port];
    steering_.add_waiting(entry.ports = entry.steered_to = 1u << entry.port, 1);
    ++held_[entry.scheduler];
    return true;
  }

  const Config &config_;
  Window &window_;
  Steering &steering_;
  std::array<int, kMaxPorts + 1> held_{};
  std::array<int16_t, kMaxPorts> queue_of_{};
  Calendar<std::vector<int>> freed_;
  std::vector<std::deque<int64_t>> outside_; // in a queue's own waiting room
  std::vector<int64_t> group_;
  Ring<int64_t> line_; // the waiting room that queues share
  uint32_t group_ports_ = 0, line_ports_ = 0;
  int line_length_ = 0;
};
