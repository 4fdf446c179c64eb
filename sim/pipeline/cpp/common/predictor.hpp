// Branch prediction from the path of recent taken branches, with a return stack.
#pragma once

#include <algorithm>
#include <vector>

#include "records.hpp"

class Predictor {
public:
  Predictor(int history, int return_stack, int long_history = 0)
      : by_address_(kEntries), returns_(return_stack) {
    tables_.emplace_back(history);
    if (long_history)
      tables_.emplace_back(long_history);
  }

  // Whether the branch was foreseen to continue at `target`. Learns from the outcome.
  bool foresees(const Instruction &branch, uint64_t target) {
    const uint64_t next = branch.address + branch.length;
    bool right = true;
    if (branch.branch == kReturn) {
      top_ = (top_ + returns_.size() - 1) % returns_.size();
      right = returns_[top_] == target;
    } else if (branch.branch != kJump && branch.branch != kCall) {
      right = look_up(branch.address, target);
    }
    if (branch.branch == kCall || branch.branch == kIndirectCall) {
      returns_[top_] = next;
      top_ = (top_ + 1) % returns_.size();
    }
    if (target != next) {
      for (PathTable &table : tables_)
        table.remember(branch.address ^ (target << 20));
    }
    return right;
  }

private:
  static constexpr int kIndexBits = 13, kEntries = 1 << kIndexBits;
  static constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;

  struct Entry {
    uint64_t key = 0, target = 0;
    int confidence = 0;

    void learn(uint64_t outcome) {
      if (outcome == target) {
        confidence = std::min(confidence + 1, 3);
      } else if (confidence-- == 0) {
        *this = {key, outcome, 0};
      }
    }
  };

  static size_t index(uint64_t key) { return key * kMultiplier >> (64 - kIndexBits); }

  // Entries found by a branch's address and the path of so many taken branches that led to it.
  struct PathTable {
    explicit PathTable(int history) : entries(kEntries), path(history) {
      for (int i = 0; i < history; ++i)
        oldest_weight *= kMultiplier;
    }

    uint64_t key(uint64_t address) const { return hash * kMultiplier + address; }

    void remember(uint64_t step) {
      if (path.empty())
        return;
      hash = hash * kMultiplier + step - path[oldest] * oldest_weight;
      path[oldest] = step;
      oldest = oldest + 1 == path.size() ? 0 : oldest + 1;
    }

    std::vector<Entry> entries;
    std::vector<uint64_t> path;
    uint64_t hash = 0, oldest_weight = 1;
    size_t oldest = 0;
  };

  // As in TAGE, the longest known path decides, and a path gets an entry only where those that are
  // shorter predict wrongly.
  bool look_up(uint64_t address, uint64_t target) {
    Entry &general = by_address_[index(address)];
    bool right = general.target == target;
    general.learn(target);
    for (PathTable &table : tables_) {
      const uint64_t key = table.key(address);
      Entry &special = table.entries[index(key)];
      if (special.key == key) {
        right = special.target == target;
        special.learn(target);
      } else if (!right) {
        special = {key, target, 0};
      }
    }
    return right;
  }

  std::vector<Entry> by_address_;
  std::vector<PathTable> tables_; // the shorter path first
  std::vector<uint64_t> returns_;
  size_t top_ = 0;
};
