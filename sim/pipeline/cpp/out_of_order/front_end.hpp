// Fills the uop queue, from the uop cache or through the predecoder and the decoders.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "../common/cache.hpp"
#include "../common/predictor.hpp"
#include "../common/ring.hpp"
#include "../common/stream.hpp"

class FrontEnd {
public:
  FrontEnd(const Config &config, const Job &job, Counters &counters)
      : config_(config), counters_(counters), stream_(job),
        predictor_(config.history, config.return_stack, config.long_history),
        uop_cache_(config.uop_cache), l1i_(config.l1i), predecoded_(config.predecode_queue + 1),
        queue_(2 * config.queue + 2) {}

  void tick(Cycle now) {
    if (now < microcode_until_)
      return;
    const bool decoding = !predecoded_.empty();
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

  // Passes one instruction in no time, leaving its mark on the caches and the predictor.
  void skip(Execution &execution) {
    in_uop_cache(0);
    fetch(execution, 0);
    l1i_.touch(line_ = l1i_.line_of(execution.instruction->address));
    fetch_from_ = 0;
  }

  bool empty() const { return queue_.empty(); }
  const Execution &front() { return queue_.front(); }
  void pop() {
    queued_slots_ -= front().instruction->decoded_slots;
    queue_.pop();
  }

  // Nothing is fetched between a mispredicted branch and this call.
  void resume(Cycle when) { fetch_from_ = resumed_at_ = when; }

  // Whether the queue is empty for want of what follows a mispredicted branch.
  bool recovering(Cycle now) const {
    return predecoded_.empty() &&
           (fetch_from_ == std::numeric_limits<Cycle>::max() || now <= resumed_at_);
  }

private:
  static constexpr uint64_t kNone = ~uint64_t{0};

  bool has_room(const Instruction &instruction) const {
    return queue_.empty() ||
           (queue_.room() && queued_slots_ + instruction.decoded_slots <= config_.queue);
  }

  // Looks each window up once, as fetch enters it. Once the decoders have taken over, only a
  // branch leads back to the uop cache.
  HOT bool in_uop_cache(Cycle now) {
    const Instruction &next = stream_.peek();
    const uint64_t window = uop_cache_.line_of(next.address);
    if (window == window_)
      return cached_;
    const bool hit = next.window_lines && uop_cache_.touch(window, next.window_lines);
    if (cached_ && !hit)
      fetch_from_ = now + config_.uop_cache.miss_penalty;
    cached_ = hit && (cached_ || after_branch_);
    window_ = window;
    after_branch_ = false;
    return cached_;
  }

  // Takes the next instruction, and says whether fetch continues somewhere else.
  HOT bool fetch(Execution &execution, Cycle now) {
    stream_.take(execution);
    const Instruction &instruction = *execution.instruction;
    if (instruction.branch == kNoBranch) {
      after_branch_ |= execution.ends_turn; // a bare list of instructions loops without a branch
      window_ = execution.ends_turn ? kNone : window_;
      return false;
    }
    const uint64_t target = stream_.peek().address;
    after_branch_ = true;
    if (!predictor_.foresees(instruction, target)) {
      execution.mispredicted = true;
      counters_.mispredictions += execution.measured;
      fetch_from_ = std::numeric_limits<Cycle>::max();
    } else if (instruction.branch == kReturn && config_.return_penalty) {
      fetch_from_ = now + 1 + config_.return_penalty;
    }
    if (target == instruction.address + instruction.length)
      return false;
    window_ = block_ = kNone;
    return true;
  }

  void count_queued(int slots, Cycle now) {
    queued_slots_ += slots;
    if (slots > config_.microcode_above) {
      microcode_until_ = now + config_.microcode_penalty + slots / config_.rename_width;
    }
  }

  void read_uop_cache(Cycle now) {
    int slots = 0, taken = 0;
    const uint64_t first_window = window_;
    while (now >= fetch_from_ && now >= microcode_until_ && taken < config_.taken_branches) {
      const Instruction &next = stream_.peek();
      if (slots && slots + next.decoded_slots > config_.uop_cache_width)
        return;
      if (config_.one_window_a_cycle && uop_cache_.line_of(next.address) != first_window)
        return;
      if (!has_room(next) || !in_uop_cache(now))
        return;
      taken += fetch(queue_.push(), now);
      count_queued(next.decoded_slots, now);
      slots += next.decoded_slots;
    }
  }

  // One aligned block a cycle. An instruction belongs to the block in which it ends.
  HOT void predecode(Cycle now) {
    if (now < fetch_from_ || predecoded_.size() + config_.predecode_width > config_.predecode_queue)
      return;
    const uint64_t first = fetch_bytes_.quotient(stream_.peek().address);
    if (block_ < first || block_ > last_block(stream_.peek()))
      block_ = first;
    for (int count = 0; count < config_.predecode_width && now >= fetch_from_; ++count) {
      if (last_block(stream_.peek()) > block_)
        break;
      if (in_uop_cache(now))
        return;
      Execution &execution = predecoded_.push();
      const bool taken = fetch(execution, now);
      if (const uint64_t line = l1i_.line_of(execution.instruction->address); line != line_)
        enter_line(line, now, execution.measured);
      if (taken)
        return;
    }
    if (last_block(stream_.peek()) > block_)
      ++block_;
  }

  // A prefetcher asks for a line as fetch enters the one before it.
  void enter_line(uint64_t line, Cycle now, bool measured) {
    if (!l1i_.touch(line)) {
      const bool prefetched = config_.prefetches_next_line && line == line_ + 1;
      const Cycle arrives = (prefetched ? line_entered_ : now) + config_.l1i.miss_penalty;
      counters_.l1i_misses += measured;
      if (arrives >= now)
        fetch_from_ = std::max(fetch_from_, arrives + 1);
    }
    line_ = line;
    line_entered_ = now;
  }

  uint64_t last_block(const Instruction &instruction) const {
    return fetch_bytes_.quotient(instruction.address + instruction.length - 1);
  }

  HOT void decode(Cycle now) {
    int slots = 0, decoders = 0;
    while (!predecoded_.empty() && now >= microcode_until_) {
      const Execution &execution = predecoded_.front();
      const Instruction &instruction = *execution.instruction;
      if (instruction.decoded_slots &&
          (slots >= config_.decode_width || decoders == config_.decoders))
        return;
      if (config_.one_complex_decoder && decoders && instruction.decoded_slots > 1)
        return;
      if (instruction.shuns_last_decoder && decoders && decoders + 1 == config_.decoders)
        return;
      if (!has_room(instruction))
        return;
      slots += instruction.decoded_slots;
      decoders += instruction.decoded_slots > 0;
      counters_.decoded_instructions += execution.measured;
      queue_.push() = execution;
      count_queued(instruction.decoded_slots, now);
      predecoded_.pop();
      if (instruction.branch != kNoBranch)
        return;
    }
  }

  const Config &config_;
  const Divisor fetch_bytes_{uint64_t(config_.fetch_bytes)};
  Counters &counters_;
  Stream stream_;
  Predictor predictor_;
  Cache uop_cache_, l1i_;
  Ring<Execution> predecoded_, queue_;
  int queued_slots_ = 0;
  Cycle fetch_from_ = 0, microcode_until_ = 0, resumed_at_ = -1, line_entered_ = 0;
  uint64_t window_ = kNone, block_ = kNone, line_ = kNone;
  bool cached_ = false, after_branch_ = false;
};
