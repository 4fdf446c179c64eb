// The store buffer and the L1 data cache.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "../common/cache.hpp"
#include "../common/ring.hpp"
#include "window.hpp"

struct Store {
  uint64_t address;
  int32_t bytes;
  bool vector;
  const StaticInstruction *instruction;
  int64_t address_version, number, address_uop, data_uop;
  Value data;

  bool covers(uint64_t start, int size) const {
    return address <= start && start + size <= address + bytes;
  }
};

class Memory {
public:
  Memory(const Config &config, const Job &job)
      : config_(config), l1d_(config.l1d), stores_(config.store_buffer),
        latest_(job.instruction_count) {
    newest_at_.fill(kNobody);
  }

  bool can_store() const { return stores_.size() < config_.store_buffer; }
  int64_t stores_so_far() const { return stores_.tail(); }
  Store &newest_store() { return stores_[stores_.tail() - 1]; }

  HOT void add_store(const StaticInstruction &instruction, uint64_t address, int64_t version,
                     int64_t address_uop) {
    const int64_t number = latest_[instruction.index] = stores_.tail();
    const int bytes = instruction.store_bytes;
    stores_.push() = {address,     bytes,   false, &instruction, version, number,
                      address_uop, kNotYet, {}};
    each_word(address, bytes, [&](int64_t &newest) { newest = number; });
  }

  // The newest store not yet in the cache that overlaps these bytes. The search starts at the
  // newest that could, which is nearly always the answer or has left the buffer.
  HOT const Store *conflict(uint64_t address, int bytes) {
    int64_t number = kNobody;
    each_word(address, bytes, [&](int64_t newest) { number = std::max(number, newest); });
    for (; number >= stores_.head(); --number) {
      const Store &store = stores_[number];
      if (store.address < address + bytes && address < store.address + store.bytes)
        return &store;
    }
    return nullptr;
  }

  // Until `visit` returns false.
  template <typename Callback> void from_newest(Callback visit) {
    for (int64_t id = stores_.tail(); id-- > stores_.head() && visit(stores_[id]);) {
    }
  }

  // Whether its instruction has stored nothing since.
  bool is_latest(const Store &store) const {
    return latest_[store.instruction->index] == store.number;
  }

  HOT bool hits(uint64_t address, int bytes) {
    const uint64_t first = l1d_.line_of(address), last = l1d_.line_of(address + bytes - 1);
    const bool hit = l1d_.touch(first);
    return (last == first || l1d_.touch(last)) && hit;
  }

  bool splits_line(uint64_t address, int bytes) const {
    return l1d_.line_of(address) != l1d_.line_of(address + bytes - 1);
  }

  // `tick` will name this uop when the store is written.
  void block(int64_t uop, const Store &store) { blocked_.push_back({uop, store.number}); }

  bool can_commit(int64_t oldest_in_flight) {
    return !stores_.empty() && stores_.front().data_uop < oldest_in_flight;
  }

  // Writes retired stores to the cache.
  template <typename Callback> HOT void tick(int64_t oldest_in_flight, Callback unblocked) {
    uint64_t line = 0;
    for (int count = 0; count < config_.commits_per_cycle && can_commit(oldest_in_flight);
         ++count) {
      const Store &store = stores_.front();
      if (config_.commit_bytes) {
        const bool split =
            commit_bytes_.remainder(store.address) + store.bytes > uint64_t(config_.commit_bytes);
        if (count && (split || line != l1d_.line_of(store.address)))
          return;
        if (split && (half_written_ = !half_written_))
          return;
        count += split * config_.commits_per_cycle;
        line = l1d_.line_of(store.address);
      }
      for (size_t i = blocked_.size(); i-- > 0;) {
        if (blocked_[i].store == store.number) {
          unblocked(blocked_[i].uop);
          blocked_.erase(blocked_.begin() + i);
        }
      }
      stores_.pop();
    }
  }

private:
  struct Blocked {
    int64_t uop, store;
  };

  template <typename Visit> HOT void each_word(uint64_t address, int bytes, Visit visit) {
    uint64_t word = address / 8;
    do
      visit(newest_at_[word % newest_at_.size()]);
    while (word++ < (address + bytes - 1) / 8);
  }

  const Config config_;
  const Divisor commit_bytes_{uint64_t(std::max(config_.commit_bytes, 1))};
  Cache l1d_;
  Ring<Store> stores_;
  std::array<int64_t, 2048> newest_at_; // the last store to any word with these low address bits
  std::vector<int64_t> latest_;         // each instruction's last store
  std::vector<Blocked> blocked_;
  bool half_written_ = false;
};
