// What each load has learnt about the stores before it.
#pragma once

#include <algorithm>
#include <vector>

#include "../program/code.hpp"

class AliasPredictor {
public:
  AliasPredictor(const Config &config, const Job &job)
      : most_pairs_(config.predicted_forwards), loads_(job.instruction_count) {}

  // Whether the load was foreseen to read what `store`, if any, last wrote. Learns from the
  // outcome.
  HOT bool foresees(size_t load, const StaticInstruction *store) {
    Load &known = loads_[load];
    if (!known.last_used) {
      if (!store)
        return false;
      make_pair(known, store);
    }
    known.last_used = ++uses_;
    known.repeats = store && known.store == store ? std::min(known.repeats + 1, kSure) : 0;
    known.store = store;
    return known.repeats == kSure;
  }

  struct Caution {
    int runs;              // for how many more the load waits for the addresses of `stores`
    uint64_t stores, ever; // a bit for each instruction that has caught it, lately and at all
  };

  Caution &caution(size_t load) { return loads_[load].caution; }

private:
  static constexpr int kSure = 8;

  struct Load {
    Caution caution;
    const StaticInstruction *store;
    int64_t last_used; // 0 unless it is in `paired_`
    int repeats;
  };

  // The pair that has gone unused for longest makes room.
  void make_pair(Load &load, const StaticInstruction *store) {
    load.store = store;
    load.repeats = 0;
    if (paired_.size() < most_pairs_)
      return paired_.push_back(&load);
    Load *&oldest = *std::min_element(paired_.begin(), paired_.end(),
                                      [](Load *a, Load *b) { return a->last_used < b->last_used; });
    oldest->last_used = 0;
    oldest = &load;
  }

  const size_t most_pairs_;
  std::vector<Load> loads_; // by instruction
  std::vector<Load *> paired_;
  int64_t uses_ = 0;
};
