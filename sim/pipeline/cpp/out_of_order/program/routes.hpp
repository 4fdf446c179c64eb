// How a uop with a given choice of ports gets from the renamer into a queue.
#pragma once

#include "../../common/records.hpp"

// A set of ports, spelt out so that the usual four or fewer are compared without a loop.
struct PortList {
  static constexpr int kListed = 4, kNoPort = kMaxPorts;

  PortList() = default;
  explicit PortList(uint32_t ports) : all(ports), unlisted(ports) {
    for (uint8_t &port : listed) {
      port = unlisted ? __builtin_ctz(unlisted) : kNoPort;
      unlisted &= unlisted - 1;
    }
  }

  uint32_t all, unlisted;
  uint8_t listed[kListed];
};

struct Route {
  enum Kind : int16_t {
    kNoQueue,   // it needs no port
    kOneQueue,  // only `queue` has ports for it
    kBestQueue, // several have
    kWithGroup, // it is steered together with the other uops of its cycle
    kByLine     // through the waiting room that queues share
  };

  static Route of(const Config &config, uint32_t ports) {
    uint32_t grouped = 0, balanced = 0;
    int16_t queue = 0, queues = 0;
    for (int index = 0; index < config.scheduler_count; ++index) {
      const SchedulerConfig &limits = config.schedulers[index];
      grouped |= limits.binding == kByGroup ? limits.ports : 0;
      balanced |= limits.binding == kByBalance ? limits.ports : 0;
      if (limits.ports & ports) {
        queue = index;
        ++queues;
      }
    }
    const Kind kind = !ports                 ? kNoQueue
                      : !(ports & ~grouped)  ? kWithGroup
                      : !(ports & ~balanced) ? kByLine
                      : queues == 1          ? kOneQueue
                                             : kBestQueue;
    return {kind, queue, PortList(ports)};
  }

  Kind kind;
  int16_t queue;
  PortList ports;
};
