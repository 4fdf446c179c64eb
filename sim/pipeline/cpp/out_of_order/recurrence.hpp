// Finds rounds of a loop that need not be run, because they are known to go exactly as one that
// was.
//
// If the core is in the same state at two places on the path, and the steps after the second repeat
// those after the first, then it comes back to that state after each repetition, having taken the
// same cycles and counted the same events. Both conditions are checked in full. Fingerprints and
// budgets only decide when to check.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "program/step.hpp"
#include "snapshot.hpp"

class Recurrence {
public:
  // So many rounds, each of `steps` and `cycles`, repeat the one that began with `counters`.
  struct Leap {
    int64_t rounds, steps;
    Cycle cycles;
    const Counters &counters;
  };

  Recurrence(const Step *first, const Step *last) : last_(last), paid_to_(first) {}

  // The renamer is at `here`, and the front end has looked at `ahead` steps from there.
  // `describe` fills a snapshot, and states that are equal have the same `fingerprint`.
  template <typename Describe>
  std::optional<Leap> find(const Step *here, int64_t ahead, uint64_t fingerprint,
                           const Counters &counters, Describe describe) {
    const Sighting before =
        std::exchange(seen_[fingerprint >> (64 - kSeenBits)], {fingerprint, here});
    if (here > last_ || paid_to_ - here > kAdvance)
      return {};
    if (start_.place && here - start_.place > patience_ * expected_steps_) {
      start_.place = nullptr;
      patience_ = std::min(2 * patience_, kMostPatience);
    }
    if (start_.place) {
      if (fingerprint != start_.fingerprint)
        return {};
      describe(current_);
      pay(here, kSnapshotCost);
      return current_ == at_start_ ? leap(here, ahead) : std::nullopt;
    }
    // A watch begins only if there will be enough left to pay for its comparisons.
    const bool affordable = paid_to_ - here <= kAdvance / 2;
    if (affordable && before.place && before.fingerprint == fingerprint &&
        promises(here, here - before.place)) {
      describe(at_start_);
      pay(here, kSnapshotCost);
      start_ = {fingerprint, here};
      counters_at_start_ = counters;
      expected_steps_ = here - before.place;
    }
    return {};
  }

private:
  struct Sighting {
    uint64_t fingerprint;
    const Step *place;
  };

  static constexpr int kSeenBits = 11;
  static constexpr int64_t kLeastPatience = 2, kMostPatience = 64; // in expected rounds
  // Searching is paid for in steps that are run, so that a search in vain costs little.
  static constexpr int64_t kSnapshotCost = 512, kComparisonsPerStep = 16;
  static constexpr int64_t kAdvance = 8 * kSnapshotCost;

  void pay(const Step *here, int64_t steps) {
    paid_to_ = std::max(paid_to_, here);
    paid_to_ += std::min(steps, last_ - paid_to_);
  }

  // How many steps from `here`, of at most `limit`, equal those one round earlier.
  int64_t repeated(const Step *here, int64_t round, int64_t limit) const {
    const Step *const end = here + std::min(limit, last_ - here);
    return std::mismatch(here, end, here - round).first - here;
  }

  // Whether enough would be left to skip after one more round.
  bool promises(const Step *here, int64_t round) {
    const int64_t wanted = 2 * round + kSnapshotCost, found = repeated(here, round, wanted);
    pay(here, found / kComparisonsPerStep);
    return found == wanted;
  }

  std::optional<Leap> leap(const Step *here, int64_t ahead) {
    const int64_t round = here - std::exchange(start_.place, nullptr);
    const int64_t rounds = (repeated(here, round, INT64_MAX) - ahead) / round;
    if (rounds <= 0)
      return {};
    patience_ = kLeastPatience;
    return Leap{rounds, round, current_.now() - at_start_.now(), counters_at_start_};
  }

  const Step *const last_, *paid_to_;
  std::vector<Sighting> seen_ = std::vector<Sighting>(1 << kSeenBits);
  Sighting start_{}; // of the round that is being watched
  Snapshot at_start_, current_;
  Counters counters_at_start_{};
  int64_t expected_steps_ = 0, patience_ = kLeastPatience;
};
