// Links each renamed load to the stores that it must wait for.
#pragma once

#include <deque>
#include <utility>

#include "alias_predictor.hpp"
#include "memory.hpp"
#include "scheduler.hpp"

class LoadStoreUnit {
public:
  LoadStoreUnit(const Config &config, const Job &job, Window &window, Scheduler &scheduler,
                Memory &memory, Counters &counters)
      : config_(config), job_(job), window_(window), scheduler_(scheduler), memory_(memory),
        counters_(counters), predictor_(config) {}

  // `version` tells apart the values that the address registers have had.
  void store(int64_t id, const Execution &execution, int64_t version) {
    const Instruction &instruction = *execution.instruction;
    const int64_t number = memory_.stores_so_far();
    memory_.add_store() = {execution.store_address,
                           instruction.store_bytes,
                           &instruction,
                           version,
                           number,
                           id,
                           kNotYet,
                           {},
                           false};
    if (!memory_.hits(execution.store_address, instruction.store_bytes))
      counters_.l1d_misses += execution.measured;
  }

  // The load is the newest uop. Its value, `loaded`, may come from a later attempt, or a register.
  HOT void load(int64_t id, const Execution &execution, int64_t version, Value &loaded) {
    const Instruction &instruction = *execution.instruction;
    const uint64_t address = execution.load_address;
    const int bytes = instruction.load_bytes;
    const Store *store = memory_.conflict(address, bytes);
    if (!memory_.hits(address, bytes)) {
      window_[id].extra_latency = config_.l1d.miss_penalty;
      counters_.l1d_misses += execution.measured;
    }
    const int split = memory_.splits_line(address, bytes) ? config_.split_load_penalty : 0;
    window_[id].extra_latency += split;
    window_[id].extra_occupancy = split > 0;
    if (instruction.address_shape && is_renamed(execution, version, store)) {
      loaded = store->data;
      counters_.renamed_loads += execution.measured;
      return;
    }
    const Uop &uop = *window_[id].uop;
    if (config_.cautious_runs)
      wait_for_addresses(uop, execution, store, loaded);
    if (store)
      forward(uop, execution, *store, split, loaded);
  }

  // If a load has just turned out to have passed a store that it overlaps, when it did; or kNotYet.
  HOT Cycle find_misordering() {
    Cycle found = kNotYet;
    for (; !suspects_.empty(); suspects_.pop_front()) {
      const Suspect &suspect = suspects_.front();
      const InFlight &attempt = window_[suspect.attempt];
      if (attempt.unresolved)
        break;
      if (!attempt.repeated)
        continue;
      // Only a relapse belongs to the steady state, and a short run cannot wait for every first
      // time.
      AliasPredictor::Caution &caution = predictor_.caution(suspect.load);
      if (caution.ever & ~caution.stores & suspect.store)
        found = std::min(found, window_[suspect.attempt - 1].dispatched);
      caution = {config_.cautious_runs, caution.stores | suspect.store,
                 caution.ever | suspect.store};
    }
    return found;
  }

private:
  struct Suspect {
    int64_t attempt;
    size_t load;
    uint64_t store;
  };

  HOT bool is_renamed(const Execution &execution, int64_t version, const Store *store) {
    const Instruction &load = *execution.instruction;
    const bool fits = store && store->instruction->address_shape &&
                      store->address == execution.load_address && load.load_bytes <= store->bytes &&
                      memory_.stores_so_far() - store->number <= config_.renamed_stores;
    if (fits && load.address_shape == store->instruction->address_shape &&
        load.address_shape != kNoRegisters && version == store->address_version)
      return true;
    if (!config_.predicted_forwards)
      return false;
    const bool learnable = fits && store->instruction != &load && memory_.is_latest(*store);
    return predictor_.foresees(&load, learnable ? store->instruction : nullptr);
  }

  // A uop for the load's next attempt, which is only made if it would have had to wait.
  HOT InFlight &attempt(const Uop &uop, const Execution &execution, Value &loaded) {
    static constexpr Uop kAttempt = [] {
      Uop blank{};
      blank.kind = kRetry;
      return blank;
    }();
    InFlight &previous = window_[window_.tail() - 1];
    InFlight &next = window_.add(kAttempt, execution, previous.issued, config_.dispatch_delay);
    next.ends_load = std::exchange(previous.ends_load, false) && previous.dispatched == kNotYet;
    next.retry_ports = config_.retries_loads ? uop.ports : 0;
    next.extra_latency = uop.latency;
    next.grace = next.pause = 0;
    window_.depend(loaded, uop.latency);
    loaded = {window_.tail() - 1, 0};
    return next;
  }

  HOT void wait_for_addresses(const Uop &uop, const Execution &execution, const Store *overlapped,
                              Value &loaded) {
    const size_t load = execution.instruction - job_.instructions;
    AliasPredictor::Caution &caution = predictor_.caution(load);
    const bool expected = overlapped && caution.stores & bit(*overlapped);
    if (overlapped && !expected && window_.is_waiting(overlapped->address_uop)) {
      attempt(uop, execution, loaded);
      window_.depend({overlapped->address_uop, std::max(config_.store_address_delay, 1)});
      suspects_.push_back({loaded.producer, load, bit(*overlapped)});
      scheduler_.accept(0);
    } else if (caution.runs) {
      const int known = config_.store_address_delay;
      const int penalty = std::max(config_.unknown_address_penalty, expected * config_.retry_delay);
      InFlight &next = attempt(uop, execution, loaded);
      if (known) {
        next.grace = std::max(penalty - known, 0);
        next.pause = penalty;
      }
      int room = kMaxOperands - 1;
      memory_.from_newest([&](const Store &store) {
        if (caution.stores & bit(store)) {
          room -= window_.is_waiting(store.address_uop);
          window_.depend({store.address_uop, penalty});
        }
        return room && store.address_uop >= window_.head();
      });
      scheduler_.accept(0);
      caution.runs = expected ? config_.cautious_runs : caution.runs - 1;
      caution.stores = caution.runs ? caution.stores : 0;
    }
  }

  uint64_t bit(const Store &store) const {
    return uint64_t{1} << (store.instruction - job_.instructions) % 64;
  }

  HOT void forward(const Uop &uop, const Execution &execution, const Store &store, int split,
                   Value &loaded) {
    InFlight &next = attempt(uop, execution, loaded);
    next.grace = config_.timely_forward_gain;
    next.pause = config_.retry_delay;
    int latency = config_.failed_forward_latency;
    if (store.covers(execution.load_address, execution.instruction->load_bytes)) {
      latency = uop.vector     ? config_.vector_forward_latency
                : store.vector ? config_.vector_to_integer_latency
                               : config_.forward_latency;
      counters_.forwarded_loads += execution.measured;
    } else {
      if (config_.failed_forward_interval)
        window_.depend(last_failure_, uop.latency);
      if (config_.failed_forward_after_commit) {
        memory_.block(loaded.producer, store);
        ++next.unresolved;
      }
      last_failure_ = {loaded.producer, config_.failed_forward_interval};
      counters_.failed_forwards += execution.measured;
    }
    window_.depend({store.address_uop, config_.store_address_delay + next.grace});
    window_.depend({store.data_uop, latency + split}, uop.latency);
    scheduler_.accept(0);
  }

  const Config &config_;
  const Job &job_;
  Window &window_;
  Scheduler &scheduler_;
  Memory &memory_;
  Counters &counters_;
  AliasPredictor predictor_;
  std::deque<Suspect> suspects_;
  Value last_failure_;
};
