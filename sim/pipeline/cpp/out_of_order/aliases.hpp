// The few slots in which Intel's renamers record that registers share a value.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "snapshot.hpp"

class Aliases {
public:
  explicit Aliases(const Config &config)
      : config_(config), slot_of_(config.register_count, kNoSlot), names_(2 * config.move_slots) {}

  // Whether a copy of this register can be eliminated. Vectors have slots of their own.
  bool has_room(int source, bool vector) const { return slot_for(source, vector) != kNoSlot; }

  void copy(int source, int target, bool vector) {
    if (slot_of_[source] != kNoSlot && slot_of_[source] == slot_of_[target])
      return;
    const int slot = slot_for(source, vector);
    overwrite(target);
    for (const int name : {source, target}) {
      names_[slot] += slot_of_[name] != slot;
      slot_of_[name] = slot;
    }
  }

  HOT void overwrite(int name) {
    if (slot_of_[name] != kNoSlot)
      leave_slot(name);
  }

  void describe(Snapshot &state) const {
    for (const int slot : slot_of_)
      state.add(slot);
    for (const int names : names_)
      state.add(names);
  }

private:
  static constexpr int kNoSlot = -1;

  [[gnu::noinline]] void leave_slot(int name) {
    const int slot = std::exchange(slot_of_[name], kNoSlot);
    const bool lingers = config_.integer_slots_linger && slot < config_.move_slots;
    if (--names_[slot] == 1 && !lingers) {
      names_[slot] = 0;
      for (int &other : slot_of_)
        other = other == slot ? kNoSlot : other;
    }
  }

  int slot_for(int source, bool vector) const {
    if (slot_of_[source] != kNoSlot)
      return slot_of_[source];
    const auto first = names_.begin() + vector * config_.move_slots;
    const auto free = std::find(first, first + config_.move_slots, 0);
    return free == first + config_.move_slots ? kNoSlot : free - names_.begin();
  }

  const Config &config_;
  std::vector<int> slot_of_, names_; // for each register, and how many are in each slot
};
