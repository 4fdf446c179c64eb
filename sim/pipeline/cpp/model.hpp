// The entry points.
#pragma once

#include "common/profile.hpp"
#include "in_order/records.hpp"

// Returns the number of timeline rows written, of at most `capacity`, or -1 if no uop retires
// for longer than any core file can explain. `profile` may be null.
int64_t run(const Config *config, const Job *job, Counters *counters, TimelineRow *rows,
            int64_t capacity, Profile *profile);

// The same for an in-order core, with one row for each instruction.
int64_t run(const InOrderConfig *config, const Job *job, Counters *counters, TimelineRow *rows,
            int64_t capacity, Profile *profile);
