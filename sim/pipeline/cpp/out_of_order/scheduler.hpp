// Dispatches the oldest ready uop on each port, as far as the ports' result buses allow.
#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "front_end.hpp"
#include "queues.hpp"

class Scheduler {
public:
  Scheduler(const Config &config, Window &window, FrontEnd &front_end)
      : config_(config), window_(window), front_end_(front_end), queues_(config, window, steering_),
        candidates_(window.room()) {
    for (int index = 0; index < config.scheduler_count; ++index) {
      const SchedulerConfig &limits = config.schedulers[index];
      blocking_ports_ |= limits.result_conflict == kBlocks ? limits.ports : 0;
      penalises_ |= limits.full_penalty > 0;
      bus_ports_ |= limits.result_conflict != kIgnored ? limits.ports : 0;
    }
  }

  const Queues &queues() const { return queues_; }

  // Takes the newest uop of the window, renamed in the given slot of this cycle.
  HOT void accept(int slot) {
    const int64_t id = window_.tail() - 1;
    queues_.accept(id, slot);
    if (!window_[id].unresolved)
      resolve(id);
  }

  // After renaming.
  HOT void admit() {
    queues_.admit([this](int64_t id) HOT { release(id, now_ + config_.dispatch_delay); });
  }

  // Ends a wait for something other than an input.
  HOT void release(int64_t id, Cycle from) {
    InFlight &entry = window_[id];
    entry.ready = std::max(entry.ready, from);
    if (--entry.unresolved == 0)
      resolve(id);
  }

  void pause(Cycle until) {
    for (Cycle &free_from : free_from_)
      free_from = std::max(free_from, until);
    all_free_from_ = std::max(all_free_from_, until);
  }

  HOT void tick(Cycle now) {
    now_ = now;
    queues_.start_cycle(now);
    steering_.start_cycle();
    written_[now] = starved_ = 0;
    refused_ = std::exchange(refused_next_, 0);
    uint32_t free = ~0u;
    for (int port = 0; now < all_free_from_ && port < kMaxPorts; ++port) {
      if (free_from_[port] > now)
        free &= ~(1u << port);
    }
    size_t picks = 0;
    std::array<int64_t, kMaxPorts> picked;
    Candidate *kept = candidates_.data();
    for (Candidate *next = kept, *const end = next + candidate_count_; next != end; ++next) {
      Candidate &candidate = *next;
      const bool can_start =
          candidate.ready <= now && candidate.ports & free && !(candidate.unit & ~free);
      if (can_start && pick(candidate, free))
        picked[picks++] = candidate.id;
      else
        *kept++ = candidate;
    }
    candidate_count_ = kept - candidates_.data();
    for (size_t i = 0; i < picks; ++i)
      dispatch(window_[picked[i]], now);
  }

private:
  struct Candidate {
    int64_t id;
    Cycle ready;
    uint32_t ports, unit;
    int32_t refusals;
  };

  HOT bool pick(Candidate &candidate, uint32_t &free) {
    InFlight &entry = window_[candidate.id];
    const Uop &uop = *entry.uop;
    uint32_t ports = candidate.ports & free;
    const bool takes_bus = ports & bus_ports_ && uop.write_back;
    if (takes_bus && !(ports = with_free_bus(candidate, entry, ports)))
      return false;
    entry.port = steering_.least_loaded(ports);
    free &= ~(1u << entry.port | candidate.unit);
    if (takes_bus) {
      int late = 0;
      while (late < kHorizon / 2 && written_[now_ + uop.write_back + late] >> entry.port & 1)
        ++late;
      written_[now_ + uop.write_back + late] |= 1u << entry.port;
      entry.extra_latency += late;
    }
    if (uop.unit_write)
      written_[now_ + uop.unit_write] |= uop.unit;
    return true;
  }

  // A slow uop that has started keeps a quick one from ending in the same cycle. Once that has lost
  // its patience, no younger uop may book the bus ahead. One from another port yields
  // at once or, if `yields_late`, in the cycle after a second refusal.
  HOT uint32_t with_free_bus(Candidate &candidate, const InFlight &entry, uint32_t ports) {
    const Uop &uop = *entry.uop;
    if (uop.unit_write && uop.unit & refused_)
      return 0;
    if (uop.write_back > 1)
      ports &= ~starved_;
    const uint32_t open = ports & ~(written_[now_ + uop.write_back] & blocking_ports_);
    if (!open) {
      const SchedulerConfig &limits = config_.schedulers[entry.scheduler];
      if (!limits.yields_late)
        refused_ |= ports;
      else if (candidate.refusals)
        refused_next_ |= ports;
      if (candidate.refusals++ >= limits.patience)
        starved_ |= ports;
    }
    return open;
  }

  HOT void dispatch(InFlight &entry, Cycle now) {
    const Uop &uop = *entry.uop;
    if (penalises_ && entry.scheduler >= 0 && uop.latency == 1 && queues_.is_full(entry.scheduler))
      entry.extra_latency += config_.schedulers[entry.scheduler].full_penalty;
    if (const int occupancy = uop.occupancy + entry.extra_occupancy; occupancy > 1) {
      const int held = uop.unit && !uop.unit_write ? __builtin_ctz(uop.unit) : entry.port;
      free_from_[held] = now + occupancy;
      all_free_from_ = std::max(all_free_from_, free_from_[held]);
    }
    start(entry, now);
  }

  HOT void start(InFlight &entry, Cycle when) {
    window_.start(entry, when, [this](int64_t id) HOT { resolve(id); });
    if (entry.scheduler >= 0)
      queues_.leave(entry, when, now_, [this](int64_t id) { release(id, 0); });
    if (entry.ends_load)
      queues_.finish_load(entry.completed, now_);
    // The penalty runs to the next dispatch, so it includes the way back to the scheduler.
    if (entry.redirects) {
      front_end_.resume(when + config_.mispredict_penalty - config_.dispatch_delay - 1);
    }
  }

  HOT void resolve(int64_t id) {
    InFlight &entry = window_[id];
    if (entry.ports)
      add_candidate(id, entry);
    else
      resolve_without_port(id, entry);
  }

  [[gnu::noinline]] void resolve_without_port(int64_t id, InFlight &entry) {
    if (entry.uop->kind == kRetry) {
      const InFlight &before = window_[id - 1];
      entry.repeated = entry.ready - entry.grace > before.dispatched;
      entry.ports = entry.repeated ? entry.retry_ports : 0;
      if (entry.repeated)
        entry.ready = std::max(entry.ready, before.dispatched + entry.pause);
      else // A split or a miss still costs its time.
        entry.ready = before.dispatched + (before.uop->kind == kLoad) * before.extra_latency;
    }
    if (entry.ports)
      add_candidate(id, entry);
    else
      start(entry, entry.ready);
  }

  HOT void add_candidate(int64_t id, const InFlight &entry) {
    Candidate *const first = candidates_.data(), *place = first + candidate_count_++;
    for (; place != first && place[-1].id > id; --place)
      *place = place[-1];
    Candidate &candidate = *place;
    candidate.id = id;
    candidate.ready = entry.ready;
    candidate.ports = entry.ports;
    candidate.unit = entry.uop->unit_write ? 0 : entry.uop->unit;
    candidate.refusals = 0;
  }

  const Config &config_;
  Window &window_;
  FrontEnd &front_end_;
  Steering steering_;
  Queues queues_;
  std::vector<Candidate> candidates_; // oldest first
  size_t candidate_count_ = 0;
  std::array<Cycle, kMaxPorts> free_from_{};
  Calendar<uint32_t> written_; // the ports whose result bus is booked
  uint32_t bus_ports_ = 0, blocking_ports_ = 0, refused_ = 0, refused_next_ = 0, starved_ = 0;
  bool penalises_ = false;
  Cycle now_ = 0, all_free_from_ = 0;
};
