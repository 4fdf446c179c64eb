// Moves uops from the queue into the window, linking each to the producers of its inputs.
#pragma once

#include <algorithm>
#include <vector>

#include "aliases.hpp"
#include "front_end.hpp"
#include "load_store.hpp"
#include "retirer.hpp"
#include "scheduler.hpp"

class Renamer {
public:
  Renamer(const Config &config, const Job &job, FrontEnd &front_end, Window &window,
          Scheduler &scheduler, Memory &memory, Retirer &retirer, Counters &counters)
      : config_(config), job_(job), front_end_(front_end), window_(window), scheduler_(scheduler),
        memory_(memory), retirer_(retirer), counters_(counters),
        load_store_(config, job, window, scheduler, memory, counters),
        registers_(config.register_count) {}

  HOT void tick(Cycle now) {
    now_ = now;
    slots_ = vector_slots_ = 0;
    quota_ = config_.quota;
    // What followed such a load is run again. Here it is kept, and the core stands still instead.
    if (const Cycle since = load_store_.find_misordering();
        since != kNotYet && now >= restart_at_) {
      restart_at_ = now + config_.mispredict_penalty + (now - since);
      scheduler_.pause(restart_at_);
    }
    held_up_ = scheduler_.queues().holds_a_group();
    if (held_up_ || now < restart_at_)
      return;
    while (!front_end_.empty()) {
      const Execution &execution = front_end_.front();
      const Instruction &instruction = *execution.instruction;
      const bool alone =
          config_.microcode_issues_alone && instruction.decoded_slots > config_.microcode_above;
      if (alone && config_.microcode_needs_a_slot && !microcode_seen_) {
        microcode_seen_ = slots_ < config_.rename_width;
        return;
      }
      if (alone && slots_)
        return;
      if (stack_moved_ && instruction.reads_stack_pointer) {
        if (!issue(job_.uops[config_.stack_sync_uop], execution, false))
          return;
        counters_.stack_syncs += execution.measured;
        stack_moved_ = false;
      }
      for (; next_uop_ < instruction.uop_count; ++next_uop_) {
        const bool last = next_uop_ + 1 == instruction.uop_count;
        if (!issue(next_uop(instruction), execution, last))
          return;
      }
      stack_moved_ = (stack_moved_ || instruction.moves_stack) && !instruction.writes_stack_pointer;
      if (instruction.x87_pops)
        move_x87_top(instruction.x87_pops);
      next_uop_ = 0;
      microcode_seen_ = false;
      front_end_.pop();
      if (alone)
        return;
    }
  }

  int slots_used() const { return slots_; }

  // Why this cycle's `tick` stopped with slots to spare.
  Stall stall() const {
    if (now_ < restart_at_)
      return kMisordering;
    if (held_up_)
      return kSchedulerFull;
    if (front_end_.empty())
      return front_end_.recovering(now_) ? kMisprediction : kFrontEnd;
    const Instruction &instruction = *front_end_.front().instruction;
    const bool syncs = stack_moved_ && instruction.reads_stack_pointer;
    const Uop &uop = syncs ? job_.uops[config_.stack_sync_uop] : next_uop(instruction);
    if (uop.starts_slot && uop.vector && vector_slots_ == config_.vector_rename_width)
      return kVectorWidth;
    if (exceeds_quota(uop))
      return kKindWidth;
    if (uop.kind == kStoreAddress && !memory_.can_store())
      return kStoreBufferFull;
    if (!scheduler_.queues().has_room(uop.ports))
      return kSchedulerFull;
    if (uop.kind == kLoad && !scheduler_.queues().can_load())
      return kLoadBufferFull;
    if (window_.room() < kMostAttempts || !retirer_.has_room(uop))
      return retirer_.shortage(uop);
    return kFrontEnd; // microcode issues alone
  }

private:
  static constexpr int kMostAttempts = 3; // of a load

  int name(Operand operand) const {
    const Instruction &instruction = *front_end_.front().instruction;
    return operand.reg < kMaxOperands ? instruction.registers[operand.reg] : operand.reg;
  }

  Value &renamed(Operand operand) { return registers_[name(operand)]; }

  // In the table, a copy that may fail to be eliminated is followed by the uop that then runs.
  HOT const Uop &next_uop(const Instruction &instruction) const {
    const Uop *uop = &job_.uops[instruction.first_uop + next_uop_];
    const bool fails = uop->kind == kCopy && config_.move_slots &&
                       !aliases_.has_room(name(uop->sources[0]), uop->vector);
    return uop[fails];
  }

  // x87's registers are a ring, named from its top.
  void move_x87_top(int pops) {
    const auto top = registers_.begin() + kMaxOperands;
    std::rotate(top, top + (pops + kX87Depth) % kX87Depth, top + kX87Depth);
  }

  // A cycle's first slot always passes, however much it takes.
  bool exceeds_quota(const Uop &uop) const {
    return uop.quota && slots_ && (quota_ + uop.quota) & 0x8080808080808080;
  }

  // Differs once an address register has been written. The stack engine follows the stack pointer.
  int64_t address_version(const Uop &uop, const Instruction &instruction) {
    uint64_t version = 0;
    for (int i = 0; instruction.address_shape > 0 && i < uop.source_count; ++i)
      version = version << 32 ^ renamed(uop.sources[i]).producer;
    return version;
  }

  HOT bool fits(const Uop &uop) const {
    if (uop.starts_slot && slots_ == config_.rename_width)
      return false;
    if (uop.starts_slot && uop.vector && vector_slots_ == config_.vector_rename_width)
      return false;
    if (exceeds_quota(uop) || (uop.kind == kStoreAddress && !memory_.can_store()))
      return false;
    if (!scheduler_.queues().has_room(uop.ports))
      return false;
    if (uop.kind == kLoad && !scheduler_.queues().can_load())
      return false;
    return window_.room() >= kMostAttempts && retirer_.has_room(uop);
  }

  HOT bool issue(const Uop &uop, const Execution &execution, bool last) {
    if (!fits(uop))
      return false;
    slots_ += uop.starts_slot;
    vector_slots_ += uop.starts_slot && uop.vector;
    quota_ += uop.quota;
    retirer_.reserve(uop);
    const bool addresses = uop.kind == kLoad || uop.kind == kStoreAddress;
    const int64_t version = addresses ? address_version(uop, *execution.instruction) : 0;
    const int64_t id = window_.tail();
    InFlight &entry = window_.add(uop, execution, now_, config_.dispatch_delay);
    entry.redirects = last && execution.mispredicted;
    entry.ends_turn = last && execution.ends_turn;
    if (uop.kind == kCopy) {
      renamed(uop.results[0]) = renamed(uop.sources[0]);
      if (config_.move_slots)
        aliases_.copy(name(uop.sources[0]), name(uop.results[0]), uop.vector);
      counters_.eliminated_moves += execution.measured;
    } else if (uop.kind == kExchange) {
      std::swap(renamed(uop.results[0]), renamed(uop.results[1]));
    } else {
      for (int i = 0; i < uop.source_count; ++i) {
        window_.depend(renamed(uop.sources[i]), uop.sources[i].cycles);
      }
      for (int i = 0; i < uop.result_count; ++i) {
        renamed(uop.results[i]) = {id, uop.results[i].cycles};
        if (config_.move_slots)
          aliases_.overwrite(name(uop.results[i]));
      }
    }
    scheduler_.accept(std::max(slots_ - 1, 0));
    if (uop.kind == kLoad)
      load_store_.load(id, execution, version, renamed(uop.results[0]));
    if (uop.kind == kStoreAddress)
      load_store_.store(id, execution, version);
    if (uop.kind == kStoreData) {
      Store &store = memory_.newest_store();
      store.data_uop = id;
      store.data = uop.source_count ? renamed(uop.sources[0]) : Value{};
      store.vector = uop.vector;
    }
    return true;
  }

  const Config &config_;
  const Job &job_;
  FrontEnd &front_end_;
  Window &window_;
  Scheduler &scheduler_;
  Memory &memory_;
  Retirer &retirer_;
  Counters &counters_;
  Aliases aliases_{config_};
  LoadStoreUnit load_store_;
  std::vector<Value> registers_;
  Cycle now_ = 0, restart_at_ = 0;
  int slots_ = 0, vector_slots_ = 0, next_uop_ = 0;
  uint64_t quota_ = 0;
  bool stack_moved_ = false, held_up_ = false, microcode_seen_ = false;
};
