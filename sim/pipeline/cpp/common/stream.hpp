// The trace, repeated without end.
#pragma once

#include "records.hpp"

// One execution of an instruction.
struct Execution {
  const Instruction *instruction;
  uint64_t load_address, store_address;
  int64_t position, turn;
  bool measured, mispredicted, ends_turn;
};

class Stream {
public:
  explicit Stream(const Job &job) : job_(job) {}

  const Instruction &peek() const { return job_.instructions[job_.sequence[position_]]; }

  // Fills its argument in place: copying a struct just written field by field stalls the host.
  void take(Execution &execution) {
    const Instruction &instruction = peek();
    const bool measured = turn_ >= job_.warm_turns && turn_ < job_.warm_turns + job_.measured_turns;
    execution = {&instruction, 0, 0, position_, turn_, measured, false, false};
    if (instruction.load_bytes)
      execution.load_address = job_.addresses[access_++];
    if (instruction.store_bytes)
      execution.store_address = job_.addresses[access_++];
    if (++position_ == job_.length) {
      position_ = access_ = 0;
      ++turn_;
      execution.ends_turn = true;
    }
  }

private:
  const Job &job_;
  int64_t position_ = 0, access_ = 0, turn_ = 0;
};
