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
  const Code code(*config, *job);
  Window window(kUopsPerSlot * config->reorder_buffer, capacity || profile);
  const Path path(*config, *job, code, window.capacity() + FrontEnd::reach(*config), *counters);
  FrontEnd front_end(*config, code, path);
  Scheduler scheduler(*config, code, window, front_end);
  StoreBuffer stores(*config, *job);
  Retirer retirer(*config, *job, path, window, *counters, capacity ? &timeline : nullptr);
  Renamer renamer(*config, *job, code, front_end, window, scheduler, stores, retirer, *counters);
  std::optional<Profiler> profiler;
  if (profile)
    profiler.emplace(*config, *job, path, window, *profile);

  for (Cycle now = 0, stuck_at = kStuck; !retirer.finished(); ++now) {
    const int64_t oldest = window.head();
    stores.tick(oldest, [&](int64_t load) {
      scheduler.release(window[load],
                        now + config->failed_forward_after_commit - config->load_latency);
    });
    retirer.tick(now);
    if (profiler)
      profiler->after_retiring(oldest, now);
    scheduler.tick(now);
    const bool renamed = renamer.tick(now);
    const bool admitted = scheduler.admit(now);
    if (profiler)
      profiler->after_renaming(renamer);
    const auto fetch_before = front_end.progress();
    front_end.tick(now);
    if (window.head() != oldest)
      stuck_at = now + kStuck;
    if (now > stuck_at)
      return -1;

    // If every stage waits for a later cycle, the clock goes straight there. A profile charges
    // each cycle, and so sees them all.
    if (renamed || admitted || !scheduler.is_idle() || stores.can_commit(window.head()) ||
        front_end.progress() != fetch_before || profiler)
      continue;
    const Cycle due =
        std::min({retirer.next_due(), renamer.next_due(), front_end.next_due(now), stuck_at});
    while (now + 1 < due && scheduler.sleep_through(now + 1))
      ++now;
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
