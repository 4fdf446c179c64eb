// The uops between renaming and retirement, and who waits for whom.
#pragma once

#include <algorithm>

#include "../common/records.hpp"
#include "../common/ring.hpp"
#include "../common/stream.hpp"

constexpr int64_t kNobody = -1;
constexpr Cycle kNotYet = INT64_MAX;

// A renamed register: ready `latency` cycles after its producer is dispatched.
struct Value {
  int64_t producer = kNobody;
  int32_t latency = 0;
};

struct InFlight {
  // One link of a producer's list of consumers, stored in the consumer.
  struct Wait {
    int64_t next;
    int32_t delay;
  };

  const Uop *uop;
  Cycle issued, ready, dispatched, completed;
  int64_t position, turn, first_waiter;
  uint32_t ports, steered_to, retry_ports;
  int32_t scheduler, port, unresolved, wait_count, extra_latency, extra_occupancy;
  // Of a retry: the attempt before it succeeds if it is at most `grace` earlier than this could be,
  // and if not, is followed no sooner than `pause` later.
  int32_t grace, pause;
  bool measured, redirects, ends_turn, ends_load, repeated;
  Wait waits[kMaxOperands];
};

class Window : public Ring<InFlight> {
public:
  using Ring::Ring;

  HOT InFlight &add(const Uop &uop, const Execution &execution, Cycle now, int delay) {
    InFlight &entry = push();
    entry.uop = &uop;
    entry.issued = now;
    entry.ready = now + delay;
    entry.dispatched = entry.completed = kNotYet;
    entry.position = execution.position;
    entry.turn = execution.turn;
    entry.first_waiter = kNobody;
    entry.ports = uop.ports;
    entry.steered_to = entry.retry_ports = 0;
    entry.scheduler = entry.port = -1;
    entry.unresolved = entry.wait_count = entry.extra_latency = 0;
    entry.extra_occupancy = 0;
    entry.measured = execution.measured;
    entry.redirects = entry.ends_turn = entry.repeated = false;
    entry.ends_load = uop.kind == kLoad;
    return entry;
  }

  bool is_waiting(int64_t id) { return id >= head() && (*this)[id].dispatched == kNotYet; }

  // Makes the newest uop wait for `value`, which it reads `slack` cycles after its dispatch.
  void depend(Value value, int slack = 0) {
    if (value.producer < head())
      return;
    InFlight &producer = (*this)[value.producer];
    InFlight &consumer = (*this)[tail() - 1];
    const int delay = value.latency - slack;
    if (producer.dispatched != kNotYet) {
      consumer.ready =
          std::max(consumer.ready, producer.dispatched + producer.extra_latency + delay);
      return;
    }
    consumer.waits[consumer.wait_count] = {producer.first_waiter, delay};
    producer.first_waiter = (tail() - 1) * kMaxOperands + consumer.wait_count++;
    ++consumer.unresolved;
  }

  // Starts a uop, and calls `resolved` for each consumer whose inputs are now all timed.
  template <typename Callback> HOT void start(InFlight &producer, Cycle when, Callback resolved) {
    producer.dispatched = when;
    producer.completed = when + producer.uop->latency + producer.extra_latency;
    for (int64_t link = producer.first_waiter; link != kNobody;) {
      const int64_t id = link / kMaxOperands;
      InFlight &consumer = (*this)[id];
      const InFlight::Wait wait = consumer.waits[link % kMaxOperands];
      consumer.ready = std::max(consumer.ready, when + producer.extra_latency + wait.delay);
      if (--consumer.unresolved == 0)
        resolved(id);
      link = wait.next;
    }
  }
};
