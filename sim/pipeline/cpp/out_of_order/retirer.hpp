// Retires finished uops in order, and so frees what they held.
#pragma once

#include <utility>
#include <vector>

#include "../common/profile.hpp"
#include "program/path.hpp"
#include "window.hpp"

class Retirer {
public:
  Retirer(const Config &config, const Job &job, const Path &path, Window &window,
          Counters &counters, std::vector<TimelineRow> *timeline)
      : job_(job), path_(path), window_(window), counters_(counters), timeline_(timeline),
        width_(config.retire_width), free_(Resources::of(config)), free_loads_(config.load_buffer) {
  }

  bool finished() const { return finished_; }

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
      if (entry.has(Step::kMeasured)) {
        counters_.slots += uop.starts_slot;
        counters_.port_uops[entry.port & (kMaxPorts - 1)] += entry.port >= 0;
        if (timeline_)
          record(entry, now);
      }
      window_.pop();
      if (entry.has(Step::kEndsPhase) && end_phase(now))
        return;
    }
  }

  // For cycles that the clock did not count.
  void add_cycles(Cycle cycles) { counters_.cycles += warm_ ? cycles : 0; }

  // What is free follows from the window.
  void describe(Snapshot &state) const { state.add(warm_, finished_); }

private:
  // Says whether the run is over.
  bool end_phase(Cycle now) {
    finished_ = std::exchange(warm_, true);
    counters_.cycles += finished_ ? now : -now;
    return finished_;
  }

  void record(const InFlight &entry, Cycle now) {
    const auto [step, issued] = window_.origin(window_.head());
    const int64_t position = path_.number(step) - job_.warm_turns * job_.length;
    if (position < job_.length && (entry.ports || entry.uop->starts_slot))
      timeline_->push_back(
          {position, entry.port, issued, entry.dispatched(), entry.completed, now});
  }

  const Job &job_;
  const Path &path_;
  Window &window_;
  Counters &counters_;
  std::vector<TimelineRow> *timeline_;
  const int width_;
  Resources free_;
  int free_loads_;
  bool warm_ = false, finished_ = false;
};
