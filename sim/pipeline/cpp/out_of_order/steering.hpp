// Choosing a uop's port before it is ready, from what was sent to each port and still waits there.
#pragma once

#include <algorithm>
#include <array>
#include <climits>

#include "../common/records.hpp"

class Steering {
public:
  void start_cycle() {
    waiting_before_ = waiting_;
    sent_ = {};
  }

  void add_waiting(uint32_t ports, int change) {
    for (; ports; ports &= ports - 1)
      waiting_[__builtin_ctz(ports)] += change;
  }

  int fewest_waiting(uint32_t ports) const {
    int least = INT_MAX;
    for (; ports; ports &= ports - 1)
      least = std::min<int>(least, waiting_[__builtin_ctz(ports)]);
    return least;
  }

  int least_loaded(uint32_t ports) const {
    int best = __builtin_ctz(ports);
    for (ports &= ports - 1; ports; ports &= ports - 1) {
      const int port = __builtin_ctz(ports);
      if (waiting_before_[port] <= waiting_before_[best])
        best = port;
    }
    return best;
  }

  // Intel's rule, as Abel and Reineke measured it: even slots get the port with the fewest uops
  // waiting, and odd slots the runner-up unless it has three more. Address ports take turns.
  HOT int by_slot(const Uop &uop, uint32_t ports, int slot) {
    if (uop.kind == kLoad || uop.kind == kStoreAddress) {
      const uint32_t later = ports & (~1u << last_address_port_);
      return last_address_port_ = __builtin_ctz(later ? later : ports);
    }
    const int best = least_loaded(ports);
    const uint32_t others = ports & ~(1u << best);
    if (slot % 2 == 0 || !others)
      return best;
    const int second = least_loaded(others);
    return waiting_before_[second] >= waiting_before_[best] + 3 ? best : second;
  }

  // AMD's rule for integers: the port that got the fewest in this cycle. Of equals, one that is not
  // `full`, and then, for a uop with more than two to choose from, the one unused for longest.
  HOT int in_turn(const Uop &uop, uint32_t full) {
    constexpr int64_t kLongAgo = 255;
    const bool takes_turns = uop.choices > 2;
    const int chosen = send_to_least(uop.ports, [&](int port) {
      const int unused = takes_turns ? std::min(turn_ - last_turn_[port], kLongAgo) : 0;
      return (2 * sent_[port] + (full >> port & 1) + 1) * (kLongAgo + 1) - unused;
    });
    last_turn_[chosen] = ++turn_;
    return chosen;
  }

  // For vectors: the same count, in halves, to which `imbalance` waiting uops add one.
  HOT int by_balance(uint32_t ports, int imbalance) {
    return send_to_least(ports, [&](int port) {
      return 2 * sent_[port] + (imbalance ? 2 * waiting_before_[port] / imbalance : 0);
    });
  }

private:
  // No probe finds a pattern in how the last ties are broken, so chance breaks them.
  template <typename Load> HOT int send_to_least(uint32_t ports, Load load) {
    constexpr int kNoiseBits = 6;
    uint64_t noise = random_ = random_ * 6364136223846793005 + 1442695040888963407;
    int best = 0, least = INT_MAX;
    for (; ports; ports &= ports - 1, noise <<= kNoiseBits) {
      const int port = __builtin_ctz(ports);
      const int score = load(port) << kNoiseBits | noise >> (64 - kNoiseBits);
      best = score < least ? port : best;
      least = std::min(score, least);
    }
    ++sent_[best];
    return best;
  }

  std::array<int16_t, kMaxPorts> waiting_{}, waiting_before_{};
  std::array<int16_t, kMaxPorts> sent_{};
  std::array<int64_t, kMaxPorts> last_turn_{};
  int64_t turn_ = 0;
  int last_address_port_ = 0;
  uint64_t random_ = 1;
};
