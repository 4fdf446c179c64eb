// A set of uops that is read oldest first: a bit for each tag, and a bit for each word of those.
#pragma once

#include <array>

#include "../window.hpp"

class ReadySet {
public:
  bool empty() const { return !size_; }

  HOT void insert(unsigned tag) {
    words_[tag / 64] |= uint64_t{1} << tag % 64;
    used_words_[tag / kSpan] |= uint64_t{1} << tag / 64 % 64;
    ++size_;
  }

  HOT void erase(unsigned tag) {
    const uint64_t left = words_[tag / 64] &= ~(uint64_t{1} << tag % 64);
    used_words_[tag / kSpan] ^= uint64_t{!left} << tag / 64 % 64;
    --size_;
  }

  // The set is not empty, and no member is older than `oldest`.
  HOT unsigned take_oldest(Tag oldest) {
    unsigned span = oldest / kSpan;
    while (!used_words_[span])
      span = (span + 1) % used_words_.size();
    const unsigned word = span * 64 + __builtin_ctzll(used_words_[span]);
    const uint64_t bits = words_[word];
    words_[word] = bits & (bits - 1);
    used_words_[span] &= used_words_[span] - !words_[word];
    --size_;
    return word * 64 + __builtin_ctzll(bits);
  }

  // Until `visit`, which may erase its uop, returns false. On the same terms.
  template <typename Callback> HOT void from_oldest(Tag oldest, Callback visit) {
    int left = size_;
    for (unsigned span = oldest / kSpan;; span = (span + 1) % used_words_.size()) {
      for (uint64_t used = used_words_[span]; used; used &= used - 1) {
        const unsigned word = span * 64 + __builtin_ctzll(used);
        uint64_t bits = words_[word];
        do {
          if (!visit(word * 64 + __builtin_ctzll(bits)) || !--left)
            return;
        } while (bits &= bits - 1);
      }
    }
  }

private:
  static constexpr unsigned kTags = 1 << 8 * sizeof(Tag), kSpan = 64 * 64;

  int size_ = 0;
  std::array<uint64_t, kTags / kSpan> used_words_{};
  std::array<uint64_t, kTags / 64> words_{};
};
