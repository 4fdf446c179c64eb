// Fills the uop queue, from the uop cache or through the predecoder and the decoders.
#pragma once

#include <algorithm>
#include <limits>
#include <tuple>

#include "../common/cache.hpp"
#include "../common/predictor.hpp"
#include "../common/ring.hpp"
#include "code.hpp"

// Instructions are numbered from the start of the run. Those from `taken_` to `decoded_` are in the
// uop queue, and those from there to `fetched_` wait for the decoders.
class FrontEnd {
public:
  FrontEnd(const Config &config, const Job &job, const Code &code, Counters &counters)
      : config_(config), job_(job), instructions_(code.instructions()), counters_(counters),
        predictor_(config.history, config.return_stack, config.long_history),
        uop_cache_(config.uop_cache), l1i_(config.l1i),
        most_queued_(power_of_two_from(2 * config.queue + 2)),
        path_(most_queued_ + config.predecode_queue + 1), next_(&instructions_[job.sequence[0]]) {}

  HOT void tick(Cycle now) {
    if (now < microcode_until_)
      return;
    const bool decoding = decoded_ != fetched_;
    if (decoding)
      decode(now);
    if (now < fetch_from_)
      return;
    if (!in_uop_cache(now)) {
      predecode(now);
    } else if (!decoding) {
      read_uop_cache(now);
    }
  }

  // If a tick leaves this as it was, so will every tick until `next_due` or the renamer moves.
  auto progress() const { return std::tuple(fetched_, decoded_, window_, block_); }

  Cycle next_due(Cycle now) const {
    const auto ahead = [&](Cycle when) { return when > now ? when : kNever; };
    return std::min(ahead(microcode_until_), ahead(fetch_from_));
  }

  // Passes one instruction in no time, leaving its mark on the caches and the predictor.
  HOT const StaticInstruction &skip() {
    const StaticInstruction &instruction = *next_;
    in_uop_cache(0);
    fetch(0);
    if (instruction.line != line_)
      l1i_.touch(line_ = instruction.line);
    fetch_from_ = 0;
    taken_ = decoded_ = fetched_;
    return instruction;
  }

  bool empty() const { return taken_ == decoded_; }
  const StaticInstruction &front() { return *path_[taken_]; }
  int64_t front_number() const { return taken_; }
  bool front_is_mispredicted() const { return taken_ == mispredicted_; }
  void pop(const StaticInstruction &front) {
    queued_slots_ -= front.decoded_slots;
    ++taken_;
  }

  // Nothing is fetched between a mispredicted branch and this call.
  void resume(Cycle when) { fetch_from_ = resumed_at_ = when; }

  // Whether the queue is empty for want of what follows a mispredicted branch.
  bool recovering(Cycle now) const {
    return decoded_ == fetched_ && (fetch_from_ == kNever || now <= resumed_at_);
  }

private:
  static constexpr uint64_t kNone = ~uint64_t{0};
  static constexpr Cycle kNever = std::numeric_limits<Cycle>::max();

  bool has_room(const Instruction &instruction) const {
    return (queued_slots_ + instruction.decoded_slots <= config_.queue &&
            decoded_ - taken_ < most_queued_) ||
           empty();
  }

  HOT bool in_uop_cache(Cycle now) {
    if (next_->window != window_)
      enter_window(now);
    return cached_;
  }

  // Looks each window up once, as fetch enters it. Once the decoders have taken over, only a
  // branch leads back to the uop cache.
  [[gnu::noinline]] void enter_window(Cycle now) {
    window_ = next_->window;
    const bool hit = next_->window_lines && uop_cache_.touch(window_, next_->window_lines);
    if (cached_ && !hit)
      fetch_from_ = now + config_.uop_cache.miss_penalty;
    cached_ = hit && (cached_ || after_branch_);
    after_branch_ = false;
  }

  // Takes the next instruction, and says whether fetch continues somewhere else.
  HOT bool fetch(Cycle now) {
    const StaticInstruction &instruction = *next_;
    path_[fetched_++] = &instruction;
    if (++position_ == job_.length) {
      position_ = 0;
      if (instruction.branch == kNoBranch) { // A bare list of instructions loops without one.
        after_branch_ = true;
        window_ = kNone;
      }
    }
    next_ = &instructions_[job_.sequence[position_]];
    return instruction.branch != kNoBranch && follow(instruction, now);
  }

  [[gnu::noinline]] bool follow(const Instruction &branch, Cycle now) {
    const uint64_t target = next_->address;
    after_branch_ = true;
    if (!predictor_.foresees(branch, target)) {
      mispredicted_ = fetched_ - 1;
      counters_.mispredictions += job_.measures(mispredicted_);
      fetch_from_ = kNever;
    } else if (branch.branch == kReturn && config_.return_penalty) {
      fetch_from_ = now + 1 + config_.return_penalty;
    }
    if (target == branch.address + branch.length)
      return false;
    window_ = block_ = kNone;
    return true;
  }

  HOT void enqueue(int slots, Cycle now) {
    ++decoded_;
    queued_slots_ += slots;
    if (slots > config_.microcode_above)
      microcode_until_ = now + config_.microcode_penalty + slots / config_.rename_width;
  }

  HOT void read_uop_cache(Cycle now) {
    int slots = 0, taken = 0;
    const uint64_t first_window = window_;
    while (now >= fetch_from_ && now >= microcode_until_ && taken < config_.taken_branches) {
      const StaticInstruction &next = *next_;
      if (slots + next.decoded_slots > config_.uop_cache_width && slots)
        return;
      if (config_.one_window_a_cycle && next.window != first_window)
        return;
      if (!has_room(next) || !in_uop_cache(now))
        return;
      taken += fetch(now);
      enqueue(next.decoded_slots, now);
      slots += next.decoded_slots;
    }
  }

  // One aligned block a cycle. An instruction belongs to the block in which it ends.
  HOT void predecode(Cycle now) {
    if (now < fetch_from_ ||
        fetched_ - decoded_ + config_.predecode_width > config_.predecode_queue)
      return;
    if (block_ < next_->first_block || block_ > next_->last_block)
      block_ = next_->first_block;
    for (int count = 0; count < config_.predecode_width && now >= fetch_from_; ++count) {
      const StaticInstruction &next = *next_;
      if (next.last_block > block_)
        break;
      if (in_uop_cache(now))
        return;
      const bool taken = fetch(now);
      if (next.line != line_)
        enter_line(next.line, now);
      if (taken)
        return;
    }
    block_ += next_->last_block > block_;
  }

  // A prefetcher asks for a line as fetch enters the one before it.
  void enter_line(uint64_t line, Cycle now) {
    if (!l1i_.touch(line)) {
      const bool prefetched = config_.prefetches_next_line && line == line_ + 1;
      const Cycle arrives = (prefetched ? line_entered_ : now) + config_.l1i.miss_penalty;
      counters_.l1i_misses += job_.measures(fetched_ - 1);
      if (arrives >= now)
        fetch_from_ = std::max(fetch_from_, arrives + 1);
    }
    line_ = line;
    line_entered_ = now;
  }

  HOT void decode(Cycle now) {
    const int64_t first = decoded_;
    for (int slots = 0, decoders = 0; decoded_ != fetched_ && now >= microcode_until_;) {
      const Instruction &instruction = *path_[decoded_];
      const int wanted = instruction.decoded_slots;
      if ((slots >= config_.decode_width || decoders == config_.decoders) && wanted)
        break;
      if (wanted > 1 && config_.one_complex_decoder && decoders)
        break;
      if (instruction.shuns_last_decoder && decoders && decoders + 1 == config_.decoders)
        break;
      if (!has_room(instruction))
        break;
      slots += wanted;
      decoders += wanted > 0;
      enqueue(wanted, now);
      if (instruction.branch != kNoBranch)
        break;
    }
    counters_.decoded_instructions += job_.measured_before(decoded_) - job_.measured_before(first);
  }

  const Config config_;
  const Job job_;
  const StaticInstruction *const instructions_;
  Counters &counters_;
  Predictor predictor_;
  Cache uop_cache_, l1i_;
  const int64_t most_queued_;            // instructions, some of which take no slot
  Ring<const StaticInstruction *> path_; // by number
  const StaticInstruction *next_;
  int64_t position_ = 0; // of `next_` in the trace
  int64_t taken_ = 0, decoded_ = 0, fetched_ = 0, mispredicted_ = -1;
  int queued_slots_ = 0;
  Cycle fetch_from_ = 0, microcode_until_ = 0, resumed_at_ = -1, line_entered_ = 0;
  uint64_t window_ = kNone, block_ = kNone, line_ = kNone;
  bool cached_ = false, after_branch_ = false;
};
