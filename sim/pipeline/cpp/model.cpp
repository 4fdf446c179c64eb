// The two clocks. The out-of-order clock runs each stage once a cycle, last stage first.
#include "model.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "in_order/profiler.hpp"
#include "out_of_order/profiler.hpp"

int64_t run(const Config *config, const Job *job, Counters *counters, TimelineRow *rows,
            int64_t capacity, Profile *profile) {
  constexpr Cycle kStuck = 1'000'000;
  constexpr int kUopsPerSlot = 4;
  std::vector<TimelineRow> timeline;
  Window window(kUopsPerSlot * config->reorder_buffer);
  FrontEnd front_end(*config, *job, *counters);
  Scheduler scheduler(*config, window, front_end);
  Memory memory(*config);
  Retirer retirer(*config, *job, window, *counters, capacity ? &timeline : nullptr);
  Renamer renamer(*config, *job, front_end, window, scheduler, memory, retirer, *counters);
  std::optional<Profiler> profiler;
  if (profile)
    profiler.emplace(*config, *job, window, *profile);

  for (int64_t count = 0; count < job->untimed; ++count) {
    Execution skipped;
    front_end.skip(skipped);
    if (const int bytes = skipped.instruction->load_bytes)
      memory.hits(skipped.load_address, bytes);
    if (const int bytes = skipped.instruction->store_bytes)
      memory.hits(skipped.store_address, bytes);
  }
  for (Cycle now = 0, progress = 0; !retirer.finished(); ++now) {
    const int64_t oldest = window.head();
    memory.tick(oldest, [&](int64_t load) {
      scheduler.release(load, now + config->failed_forward_after_commit - config->load_latency);
    });
    retirer.tick(now);
    if (profiler)
      profiler->after_retiring(oldest, now);
    scheduler.tick(now);
    renamer.tick(now);
    scheduler.admit();
    if (profiler)
      profiler->after_renaming(renamer);
    front_end.tick(now);
    if (window.head() != oldest)
      progress = now;
    if (now - progress > kStuck)
      return -1;
  }
  const int64_t count = std::min<int64_t>(capacity, timeline.size());
  std::copy_n(timeline.begin(), count, rows);
  return count;
}

int64_t run(const InOrderConfig *config, const Job *job, Counters *counters, TimelineRow *rows,
            int64_t capacity, Profile *profile) {
  InOrderCore core(*config);
  std::optional<InOrderProfiler> profiler;
  if (profile)
    profiler.emplace(*config, *job, *profile);
  Stream stream(*job);
  Counters unmeasured{};
  Cycle warm_at = 0, now = 0;
  int64_t written = 0;
  for (int64_t left = (job->warm_turns + job->measured_turns) * job->length; left > 0; --left) {
    Execution execution;
    stream.take(execution);
    TimelineRow *row = execution.measured && written < capacity ? &rows[written++] : nullptr;
    const uint64_t next = stream.peek().address;
    Counters &counted = execution.measured ? *counters : unmeasured;
    now = profiler ? profiler->run(core, execution, next, counted)
                   : core.run<false>(execution, next, counted, row, nullptr);
    if (!execution.measured)
      warm_at = now;
  }
  core.finish();
  if (profiler)
    profiler->finish();
  counters->cycles = now - warm_at;
  return written;
}
