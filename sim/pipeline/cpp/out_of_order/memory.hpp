// The store buffer and the L1 data cache.
#pragma once

#include <vector>

#include "../common/cache.hpp"
#include "../common/ring.hpp"
#include "window.hpp"

struct Store {
  uint64_t address;
  int32_t bytes;
  const Instruction *instruction;
  int64_t address_version, number, address_uop, data_uop;
  Value data;
  bool vector;

  bool covers(uint64_t start, int size) const {
    return address <= start && start + size <= address + bytes;
  }
};

class Memory {
public:
  explicit Memory(const Config &config)
      : config_(config), l1d_(config.l1d), stores_(config.store_buffer) {}

  bool can_store() const { return stores_.size() < config_.store_buffer; }
  int64_t stores_so_far() const { return stores_.tail(); }
  Store &add_store() { return stores_.push(); }
  Store &newest_store() { return stores_[stores_.tail() - 1]; }

  // The newest store not yet in the cache that overlaps these bytes.
  const Store *conflict(uint64_t address, int bytes) {
    for (int64_t id = stores_.tail(); id-- > stores_.head();) {
      const Store &store = stores_[id];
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
  bool is_latest(const Store &store) {
    for (int64_t id = store.number + 1; id < stores_.tail(); ++id) {
      if (stores_[id].instruction == store.instruction)
        return false;
    }
    return true;
  }

  bool hits(uint64_t address, int bytes) {
    const uint64_t first = l1d_.line_of(address), last = l1d_.line_of(address + bytes - 1);
    const bool hit = l1d_.touch(first);
    return (last == first || l1d_.touch(last)) && hit;
  }

  bool splits_line(uint64_t address, int bytes) const {
    return l1d_.line_of(address) != l1d_.line_of(address + bytes - 1);
  }

  // `tick` will name this uop when the store is written.
  void block(int64_t uop, const Store &store) { blocked_.push_back({uop, store.number}); }

  // Writes retired stores to the cache.
  template <typename Callback> HOT void tick(int64_t oldest_in_flight, Callback unblocked) {
    uint64_t line = 0;
    for (int count = 0; count < config_.commits_per_cycle && !stores_.empty(); ++count) {
      const Store &store = stores_.front();
      if (store.data_uop >= oldest_in_flight)
        return;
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

  const Config &config_;
  const Divisor commit_bytes_{uint64_t(std::max(config_.commit_bytes, 1))};
  Cache l1d_;
  Ring<Store> stores_;
  std::vector<Blocked> blocked_;
  bool half_written_ = false;
};
