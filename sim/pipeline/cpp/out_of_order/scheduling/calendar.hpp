// Something for each of the next few cycles.
#pragma once

#include <array>

#include "../../common/records.hpp"

template <typename T> class Calendar {
public:
  T &operator[](Cycle when) { return days_[when % uint64_t{kHorizon}]; }

private:
  std::array<T, kHorizon> days_{};
};
