// The front end of an in-order core: one aligned block a cycle, into a queue.
#pragma once

#include <algorithm>
#include <vector>

#include "../common/cache.hpp"
#include "../common/predictor.hpp"
#include "records.hpp"

class InOrderFetch {
public:
  explicit InOrderFetch(const InOrderConfig &config)
      : config_(config), l1i_(config.l1i), predictor_(config.history, config.return_stack),
        issued_(config.fetch_queue) {}

  // The first cycle in which the next instruction could issue.
  Cycle fetch(const Instruction &instruction, Counters &counters) {
    now_ = std::max(now_, issued_[oldest_]);
    for (const uint64_t byte :
         {instruction.address, instruction.address + instruction.length - 1}) {
      if (byte / config_.fetch_bytes == block_)
        continue;
      block_ = byte / config_.fetch_bytes;
      ++now_;
      if (!l1i_.touch(l1i_.line_of(byte))) {
        now_ += config_.l1i.miss_penalty;
        ++counters.l1i_misses;
      }
    }
    return now_;
  }

  // Frees the instruction's place in the queue, and follows it to `target` if it is a branch.
  void leave(const Instruction &instruction, uint64_t target, Cycle issued, Cycle started,
             Counters &counters) {
    issued_[oldest_] = issued;
    oldest_ = (oldest_ + 1) % issued_.size();
    redirected_ = false;
    if (instruction.branch == kNoBranch)
      return;
    if (!predictor_.foresees(instruction, target)) {
      now_ = started + config_.mispredict_penalty;
      block_ = kNoBlock;
      redirected_ = true;
      ++counters.mispredictions;
    } else if (target != instruction.address + instruction.length) {
      now_ += config_.taken_penalty;
      block_ = kNoBlock;
    }
  }

  // Whether the last instruction was a mispredicted branch.
  bool redirected() const { return redirected_; }

private:
  static constexpr uint64_t kNoBlock = ~uint64_t{0};
  const InOrderConfig &config_;
  Cache l1i_;
  Predictor predictor_;
  std::vector<Cycle> issued_; // of the latest instructions, as many as the queue holds
  size_t oldest_ = 0;
  uint64_t block_ = kNoBlock;
  Cycle now_ = 0;
  bool redirected_ = false;
};
