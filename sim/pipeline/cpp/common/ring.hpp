// A queue whose entries are named by how many came before them.
#pragma once

#include <cstdint>
#include <vector>

template <typename T> class Ring {
public:
  explicit Ring(int64_t at_least) {
    while (mask_ + 1 < at_least)
      mask_ = 2 * mask_ + 1;
    entries_.resize(mask_ + 1);
  }

  int64_t head() const { return head_; }
  int64_t tail() const { return tail_; }
  int64_t size() const { return tail_ - head_; }
  int64_t room() const { return mask_ + 1 - size(); }
  bool empty() const { return head_ == tail_; }

  T &operator[](int64_t id) { return entries_[id & mask_]; }
  T &front() { return (*this)[head_]; }
  T &push() { return (*this)[tail_++]; } // the entry holds stale data
  void pop() { ++head_; }

private:
  int64_t mask_ = 0, head_ = 0, tail_ = 0;
  std::vector<T> entries_;
};
