// The instructions to be timed, in order, each with what the caches and the branch predictor make
// of it. None of that depends on the clock, so it is found in a pass of its own, and the stages
// see neither an address nor a cache.
#pragma once

#include <memory>
#include <utility>

#include "../../common/cache.hpp"
#include "../../common/divisor.hpp"
#include "../../common/predictor.hpp"
#include "code.hpp"
#include "step.hpp"
#include "store_history.hpp"

class Path {
public:
  // Counts the measured turns' misses and mispredictions. Fetch runs ahead of retirement, so the
  // path goes on for `overrun` steps after those turns.
  Path(const Config &config, const Job &job, const Code &code, int64_t overrun, Counters &counters)
      : config_(config), job_(job), instructions_(code.instructions()),
        predictor_(config.history, config.return_stack, config.long_history),
        uop_cache_(config.uop_cache), l1i_(config.l1i), l1d_(config.l1d),
        stores_(config.store_buffer), addresses_(job.addresses) {
    const int64_t warm = job.warm_turns * job.length - job.untimed;
    const int64_t measured = job.measured_turns * job.length;
    steps_.reset(new Step[warm + measured + overrun]);
    Step *const first_measured = &steps_[warm];
    last_measured_ = first_measured + measured - 1;
    Counters ignored{};
    walk<false>(nullptr, job.untimed, 0, ignored);
    walk<true>(&steps_[0], warm, 0, ignored);
    walk<true>(first_measured, measured, Step::kMeasured, counters);
    walk<true>(first_measured + measured, overrun, 0, ignored);
    first_measured[-1].facts |= Step::kEndsPhase;
    first_measured[measured - 1].facts |= Step::kEndsPhase;
  }

  const Step *begin() const { return steps_.get(); }
  const Step *last_measured() const { return last_measured_; }

  // Counted from the start of the first turn.
  int64_t number(const Step *step) const { return job_.untimed + (step - begin()); }

private:
  static constexpr uint64_t kNone = ~uint64_t{0};

  // Untimed instructions only leave their mark on the caches and the predictor.
  template <bool kTimed>
  [[gnu::noinline]] void walk(Step *step, int64_t count, int facts, Counters &counters) {
    while (count) {
      const int64_t piece = std::min(count, job_.length - position_);
      const uint32_t *index = job_.sequence + position_;
      const uint32_t *const end = index + piece, *const turn_end = job_.sequence + job_.length;
      const uint64_t *addresses = addresses_;
      for (; index != end; ++index) {
        const StaticInstruction &instruction = instructions_[*index];
        Step found{*index, uint16_t(facts | fetch<kTimed>(instruction, counters)), 0};
        if (instruction.branch != kNoBranch) {
          const uint32_t next = index + 1 == turn_end ? job_.sequence[0] : index[1];
          found.facts |=
              follow(job_.instructions[*index], job_.instructions[next].address, counters);
        }
        if (instruction.accesses) {
          access<kTimed>(instruction, addresses, found, counters);
          addresses += instruction.accesses;
        }
        if (kTimed)
          *step++ = found;
      }
      addresses_ = addresses;
      count -= piece;
      if ((position_ += piece) == job_.length) // Only timed instructions end a turn.
        end_turn(step[-1]);
    }
  }

  void end_turn(Step &last) {
    last.facts |= Step::kEndsTurn;
    position_ = 0;
    addresses_ = job_.addresses;
    if (instructions_[last.index].branch == kNoBranch) { // A bare list of instructions still loops.
      after_branch_ = true;
      window_ = kNone;
    }
  }

  template <bool kTimed> HOT int fetch(const StaticInstruction &instruction, Counters &counters) {
    int facts = instruction.window == window_ ? 0 : enter_window(instruction);
    if (kTimed && cached_)
      return Step::kCached;
    counters.decoded_instructions += kTimed;
    if (instruction.line == line_)
      return facts;
    facts |= Step::kEntersLine;
    if (!l1i_.touch(instruction.line)) {
      const bool prefetched = config_.prefetches_next_line && instruction.line == line_ + 1;
      facts |= Step::kLineMisses | (prefetched ? Step::kLinePrefetched : 0);
      ++counters.l1i_misses;
    }
    line_ = instruction.line;
    return facts;
  }

  // Each window is looked up once, as fetch enters it. Once the decoders have taken over, only a
  // branch leads back to the uop cache.
  HOT int enter_window(const StaticInstruction &instruction) {
    window_ = instruction.window;
    const bool hit =
        instruction.window_lines && uop_cache_.touch(window_, instruction.window_lines);
    const bool leaves = cached_ && !hit;
    cached_ = hit && (cached_ || after_branch_);
    after_branch_ = false;
    return leaves ? Step::kLeavesCache : 0;
  }

  int follow(const Instruction &branch, uint64_t target, Counters &counters) {
    const bool foreseen = predictor_.foresees(branch, target);
    const bool taken = target != branch.address + branch.length;
    counters.mispredictions += !foreseen;
    after_branch_ = true;
    window_ = taken ? kNone : window_;
    return (taken ? Step::kTaken : 0) | (foreseen ? 0 : Step::kMispredicted);
  }

  // The load's address comes first, whichever of the two is renamed first.
  template <bool kTimed>
  HOT void access(const StaticInstruction &instruction, const uint64_t *addresses, Step &step,
                  Counters &counters) {
    const bool stores_first = kTimed && instruction.stores_first;
    if (instruction.load_bytes && !stores_first)
      load<kTimed>(addresses[0], instruction.load_bytes, step, counters);
    if (instruction.store_bytes)
      store<kTimed>(addresses[instruction.accesses - 1], instruction.store_bytes, step, counters);
    if (stores_first && instruction.load_bytes)
      load<kTimed>(addresses[0], instruction.load_bytes, step, counters);
  }

  template <bool kTimed> HOT void load(uint64_t start, int bytes, Step &step, Counters &counters) {
    const uint64_t end = start + bytes, first = l1d_.line_of(start), last = l1d_.line_of(end - 1);
    if (!hits(first, last)) {
      step.facts |= Step::kLoadMisses;
      ++counters.l1d_misses;
    }
    if (!kTimed)
      return;
    step.facts |= first != last ? Step::kLoadSplits : 0;
    if ((step.stores_back = stores_.find(start, end))) {
      const StoreHistory::Written &store = stores_.back(step.stores_back);
      if (store.start <= start && end <= store.end)
        step.facts |= Step::kLoadCovered | (store.start == start ? Step::kLoadAtStore : 0);
    }
  }

  template <bool kTimed> HOT void store(uint64_t start, int bytes, Step &step, Counters &counters) {
    const uint64_t end = start + bytes, line = l1d_.line_of(start);
    counters.l1d_misses += !hits(line, l1d_.line_of(end - 1));
    if (!kTimed)
      return;
    stores_.add(start, end);
    if (!config_.commit_bytes)
      return;
    if (commit_bytes_.remainder(start) + bytes > uint64_t(config_.commit_bytes))
      step.facts |= Step::kStoreSplits;
    step.facts |= std::exchange(stored_line_, line) != line ? Step::kStoreNewLine : 0;
  }

  HOT bool hits(uint64_t first_line, uint64_t last_line) {
    const bool hit = l1d_.touch(first_line);
    return (last_line == first_line || l1d_.touch(last_line)) && hit;
  }

  const Config config_;
  const Job job_;
  const StaticInstruction *const instructions_;
  const Divisor commit_bytes_{uint64_t(std::max(config_.commit_bytes, 1))};
  Predictor predictor_;
  Cache uop_cache_, l1i_, l1d_;
  StoreHistory stores_;
  std::unique_ptr<Step[]> steps_;
  const Step *last_measured_;
  const uint64_t *addresses_;
  int64_t position_ = 0;
  uint64_t window_ = kNone, line_ = kNone, stored_line_ = kNone;
  bool cached_ = false, after_branch_ = false;
};
