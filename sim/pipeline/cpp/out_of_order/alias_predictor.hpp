// What each load has learnt about the stores before it.
#pragma once

#include <algorithm>
#include <vector>

#include "../common/records.hpp"

class AliasPredictor {
public:
  explicit AliasPredictor(const Config &config) : config_(config) {}

  // Whether the load was foreseen to read what `store`, if any, last wrote. Learns from the
  // outcome.
  bool foresees(const Instruction *load, const Instruction *store) {
    auto pair = std::find_if(pairs_.begin(), pairs_.end(),
                             [&](const Pair &each) { return each.load == load; });
    if (pair == pairs_.end()) {
      if (!store)
        return false;
      if (pairs_.size() < size_t(config_.predicted_forwards))
        pairs_.emplace_back();
      *(pair = pairs_.end() - 1) = {load, store, 0};
    }
    std::rotate(pairs_.begin(), pair, pair + 1);
    Pair &newest = pairs_.front();
    newest.repeats = store && newest.store == store ? std::min(newest.repeats + 1, kSure) : 0;
    newest.store = store;
    return newest.repeats == kSure;
  }

  struct Caution {
    int runs;              // for how many more the load waits for the addresses of `stores`
    uint64_t stores, ever; // a bit for each instruction that has caught it, lately and at all
  };

  Caution &caution(size_t load) {
    if (load >= cautions_.size())
      cautions_.resize(2 * load + 1);
    return cautions_[load];
  }

private:
  static constexpr int kSure = 8;

  struct Pair {
    const Instruction *load, *store;
    int repeats;
  };

  const Config &config_;
  std::vector<Pair> pairs_; // the latest first
  std::vector<Caution> cautions_;
};
