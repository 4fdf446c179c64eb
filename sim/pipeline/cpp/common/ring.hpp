// A queue whose entries are named by how many came before them.
#pragma once

#include <cstdint>
#include <vector>

inline int64_t power_of_two_from(int64_t least) {
  int64_t power = 1;
  while (power < least)
    power *= 2;
  return power;
}

template <typename T> class Ring {
public:
  explicit Ring(int64_t at_least) : mask_(power_of_two_from(at_least) - 1), entries_(mask_ + 1) {}

  int64_t head() const { return head_; }
  int64_t tail() const { return tail_; }
  int64_t size() const { return tail_ - head_; }
  int64_t capacity() const { return mask_ + 1; }
  int64_t place(int64_t id) const { return id & mask_; }
  int64_t room() const { return capacity() - size(); }
  bool empty() const { return head_ == tail_; }

  T &operator[](int64_t id) { return entries_[place(id)]; }
  T &front() { return (*this)[head_]; }
  T &push() { return (*this)[tail_++]; } // the entry holds stale data
  void pop() { ++head_; }

private:
  const int64_t mask_;
  int64_t head_ = 0, tail_ = 0;
  std::vector<T> entries_;
};
