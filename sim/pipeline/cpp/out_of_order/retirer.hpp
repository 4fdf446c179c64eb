// Retires finished uops in order, and so frees what they held.
#pragma once

#include <vector>

#include "../common/profile.hpp"
#include "window.hpp"

class Retirer {
public:
  Retirer(const Config &config, const Job &job, Window &window, Counters &counters,
          std::vector<TimelineRow> *timeline)
      : config_(config), job_(job), window_(window), counters_(counters), timeline_(timeline) {}

  bool finished() const { return turns_ >= job_.warm_turns + job_.measured_turns; }

  bool has_room(const Uop &uop) const {
    return slots_ + uop.starts_slot <= config_.reorder_buffer &&
           loads_ + (uop.kind == kLoad) <= config_.load_buffer && has_registers(uop);
  }

  // What a uop lacks, if there is no room for it.
  Stall shortage(const Uop &uop) const {
    if (loads_ + (uop.kind == kLoad) > config_.load_buffer)
      return kLoadBufferFull;
    return has_registers(uop) ? kReorderBufferFull : kRegistersFull;
  }

  void reserve(const Uop &uop, int count = 1) {
    slots_ += count * uop.starts_slot;
    loads_ += count * (uop.kind == kLoad);
    integer_registers_ += count * uop.integer_registers;
    vector_registers_ += count * uop.vector_registers;
    flag_registers_ += count * uop.flag_registers;
  }

  HOT void tick(Cycle now) {
    for (int slots = 0; !window_.empty() && !finished(); window_.pop()) {
      const InFlight &entry = window_.front();
      slots += entry.uop->starts_slot;
      if (entry.completed >= now || slots > config_.retire_width)
        return;
      reserve(*entry.uop, -1);
      if (entry.measured)
        record(entry, now);
      if (entry.ends_turn && ++turns_ == job_.warm_turns)
        warm_at_ = now;
      counters_.cycles = now - warm_at_;
    }
  }

private:
  bool has_registers(const Uop &uop) const {
    return integer_registers_ + uop.integer_registers <= config_.integer_registers &&
           vector_registers_ + uop.vector_registers <= config_.vector_registers &&
           flag_registers_ + uop.flag_registers <= config_.flag_registers;
  }

  void record(const InFlight &entry, Cycle now) {
    counters_.slots += entry.uop->starts_slot;
    if (entry.ports)
      ++counters_.port_uops[entry.port];
    if (timeline_ && entry.turn == job_.warm_turns && (entry.ports || entry.uop->starts_slot)) {
      timeline_->push_back(
          {entry.position, entry.port, entry.issued, entry.dispatched, entry.completed, now});
    }
  }

  const Config &config_;
  const Job &job_;
  Window &window_;
  Counters &counters_;
  std::vector<TimelineRow> *timeline_;
  int slots_ = 0, loads_ = 0, integer_registers_ = 0, vector_registers_ = 0, flag_registers_ = 0;
  int64_t turns_ = 0;
  Cycle warm_at_ = 0;
};
