// Retires finished uops in order, and so frees what they held.
#pragma once

#include <array>
#include <vector>

#include "../common/profile.hpp"
#include "window.hpp"

class Retirer {
public:
  Retirer(const Config &config, const Job &job, Window &window, Counters &counters,
          std::vector<TimelineRow> *timeline)
      : job_(job), window_(window), counters_(counters), timeline_(timeline),
        width_(config.retire_width), free_(Resources::of(config)), free_loads_(config.load_buffer) {
  }

  bool finished() const { return finished_; }

  // Uops are counted from the next to be renamed.
  void start_measuring() { first_measured_ = window_.tail(); }

  HOT bool has_room(const StaticUop &uop, UopKind kind) const {
    return free_.covers(uop.resources) && (kind != kLoad || free_loads_);
  }

  // What a uop lacks, if there is no room for it.
  Stall shortage(const StaticUop &uop) const {
    if (uop.kind == kLoad && !free_loads_)
      return kLoadBufferFull;
    return free_.covers_registers(uop.resources) ? kReorderBufferFull : kRegistersFull;
  }

  HOT void reserve(const StaticUop &uop, UopKind kind) {
    free_ -= uop.resources;
    free_loads_ -= kind == kLoad;
  }

  // The first cycle in which a uop may retire, as far as is known.
  Cycle next_due() const {
    return window_.empty() || !window_.front().started() ? kNotYet : window_.front().completed + 1;
  }

  HOT void tick(Cycle now) {
    for (int slots = width_; !window_.empty();) {
      const InFlight &entry = window_.front();
      const StaticUop &uop = *entry.uop;
      slots -= uop.starts_slot;
      if (entry.completed >= now || slots < 0)
        return;
      free_ += uop.resources;
      free_loads_ += uop.kind == kLoad;
      if (window_.head() >= first_measured_) {
        counters_.slots += uop.starts_slot;
        ++port_uops_[entry.port + 1];
      }
      if (timeline_)
        record(entry, now);
      window_.pop();
      if (entry.ends_turn && end_turn(now))
        return;
    }
  }

private:
  // Says whether it was the last.
  bool end_turn(Cycle now) {
    if (++turns_ == job_.warm_turns)
      warm_at_ = now;
    finished_ = turns_ == job_.warm_turns + job_.measured_turns;
    if (finished_) {
      counters_.cycles = now - warm_at_;
      std::copy_n(&port_uops_[1], kMaxPorts, counters_.port_uops);
    }
    return finished_;
  }

  void record(const InFlight &entry, Cycle now) {
    const auto [number, issued] = window_.origin(window_.head());
    const int64_t position = number - job_.warm_turns * job_.length;
    if (0 <= position && position < job_.length && (entry.ports || entry.uop->starts_slot))
      timeline_->push_back(
          {position, entry.port, issued, entry.dispatched(), entry.completed, now});
  }

  const Job &job_;
  Window &window_;
  Counters &counters_;
  std::vector<TimelineRow> *timeline_;
  const int width_;
  Resources free_;
  int free_loads_;
  int64_t turns_ = 0, first_measured_ = INT64_MAX;
  std::array<int64_t, kMaxPorts + 1> port_uops_{}; // first, those without a port
  Cycle warm_at_ = 0;
  bool finished_ = false;
};
