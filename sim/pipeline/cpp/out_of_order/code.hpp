// The program in the form that the stages read. What depends only on an instruction and the core is
// worked out here, once, and not each time that the instruction runs.
#pragma once

#include <algorithm>
#include <vector>

#include "../common/records.hpp"
#include "resources.hpp"
#include "routes.hpp"
#include "step.hpp"

// Operand lists are padded with these two registers, so that most uops have the same shape and the
// host has fewer branches to predict. No real register has so low a number.
constexpr int kNeverWritten = 0, kNeverRead = 1;
constexpr int kPaddedOperands = 2;

// A `Uop` of one instruction, with that instruction's registers in its operands.
struct StaticUop : Uop {
  Resources resources;
  Route route;
  uint16_t concerns; // which facts of a step it carries
  bool last;         // of its instruction
  int vector_slot;   // 1 if it starts a slot and is a vector uop
};

struct StaticInstruction : Instruction {
  const StaticUop *uops;
  uint64_t window, line;            // of the uop cache and the instruction cache
  uint64_t first_block, last_block; // that the predecoder fetches
  int32_t index, accesses;
  bool issues_alone, stores_first;
};

class Code {
public:
  Code(const Config &config, const Job &job) : config_(config), job_(job) {
    size_t total = 1;
    for (int index = 0; index < job.instruction_count; ++index)
      total += job.instructions[index].uop_count + 1;
    uops_.reserve(total); // Instructions point into it.
    instructions_.reserve(job.instruction_count);
    add(job.uops[config.stack_sync_uop], Instruction{}, false);
    for (int index = 0; index < job.instruction_count; ++index)
      add(job.instructions[index]);
  }

  const StaticInstruction *instructions() const { return instructions_.data(); }
  const std::vector<StaticUop> &uops() const { return uops_; }
  const StaticUop &stack_sync() const { return uops_.front(); }

private:
  void add(const Instruction &instruction) {
    const uint64_t address = instruction.address;
    const Uop *uops = job_.uops + instruction.first_uop;
    instructions_.push_back(
        {instruction, uops_.data() + uops_.size(), address / config_.uop_cache.line_bytes,
         address / config_.l1i.line_bytes, address / config_.fetch_bytes,
         (address + instruction.length - 1) / config_.fetch_bytes, int32_t(instructions_.size()),
         (instruction.load_bytes > 0) + (instruction.store_bytes > 0),
         config_.microcode_issues_alone && instruction.decoded_slots > config_.microcode_above,
         uops[0].kind == kStoreAddress});
    for (int k = 0; k < instruction.uop_count; ++k)
      add(uops[k], instruction, k + 1 == instruction.uop_count);
    // A copy is followed by the uop that runs if it is not eliminated.
    if (uops[0].kind == kCopy)
      add(uops[1], instruction, true);
  }

  void add(const Uop &shared, const Instruction &instruction, bool last) {
    const uint16_t concerns = Step::kMeasured | (last ? Step::kEndsPhase | Step::kMispredicted : 0);
    StaticUop &uop = uops_.emplace_back(StaticUop{shared, Resources::of(shared),
                                                  Route::of(config_, shared.ports), concerns, last,
                                                  shared.starts_slot && shared.vector});
    const auto name = [&](Operand *operands, int count, int padding) {
      for (int k = 0; k < count; ++k) {
        if (operands[k].reg < kMaxOperands)
          operands[k].reg = instruction.registers[operands[k].reg];
      }
      for (int k = count; k < kPaddedOperands; ++k)
        operands[k] = {padding, 0};
    };
    name(uop.sources, uop.kind == kCopy ? 1 : uop.source_count, kNeverWritten);
    name(uop.results, uop.result_count, kNeverRead);
  }

  const Config &config_;
  const Job &job_;
  std::vector<StaticInstruction> instructions_;
  std::vector<StaticUop> uops_;
};
