// Spike's extension `xobserver`, which adds no instruction. It writes the events of
// sim/interface/events.py for all that runs in user mode. RADIXLAB_WATCH holds the file descriptor
// to write to, and then the fields of `Watch` in launcher.py.
#pragma once
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <riscv/extension.h>
#include <riscv/mmu.h>

#include "functional_unit.hpp"

class Observer : public extension_t, memtracer_t {
public:
  const char *name() const override { return "observer"; }
  std::vector<insn_desc_t> get_instructions(const processor_t &) override { return {}; }
  std::vector<disasm_insn_t *> get_disasms(const processor_t *) override { return {}; }

  void reset(processor_t &core) override {
    if (core_)
      return;
    int descriptor = -1;
    std::sscanf(std::getenv("RADIXLAB_WATCH"), "%d %" SCNu64 " %" SCNu64 " %" SCNu64, &descriptor,
                &watched_, &watched_size_, &entry_);
    sink_ = fdopen(descriptor, "w");
    static char buffer[1 << 18];
    std::setvbuf(sink_, buffer, _IOFBF, sizeof buffer);
    core_ = &core;
    core.get_mmu()->register_memtracer(this);
  }

private:
  enum Kind : uint64_t { kInstruction, kLoad, kStore, kSelector, kOperand, kLength, kContext };
  static constexpr uint64_t kCode = 0x20000000; // As in harness/link.ld.
  static constexpr uint64_t kValueMask = (uint64_t{1} << 48) - 1;

  bool interested_in_range(uint64_t, uint64_t, access_type) override { return true; }
  void clean_invalidate(uint64_t, size_t, bool, bool) override {}

  // Spike calls this before each instruction, and for each element that one loads or stores.
  void trace(uint64_t address, size_t bytes, access_type type) override {
    if (peeking_ || core_->get_state()->prv != PRV_U)
      return;
    if (type == FETCH) {
      pc_ = address;
      started_ |= address == entry_;
      held_.clear();
      if (started_)
        instruction();
      return;
    }
    const Kind kind = type == LOAD ? kLoad : kStore;
    if (started_)
      return emit(kind, bytes << 48 | address);
    // The first element to touch the watched bytes need not be its instruction's first.
    held_.emplace_back(kind, bytes << 48 | address);
    if (address + bytes > watched_ && address < watched_ + watched_size_) {
      started_ = true;
      instruction();
      for (const auto &[held_kind, rest] : held_)
        emit(held_kind, rest);
    }
  }

  void instruction() {
    if (sets_length_)
      emit(kLength, core_->VU.vl->read());
    emit(kInstruction, pc_);
    insn_t insn(bits());
    const uint32_t word = insn.bits(), opcode = word & 0x7f, funct3 = word >> 12 & 7;
    const state_t &state = *core_->get_state();
    sets_length_ = opcode == 0x57 && funct3 == 7;
    if ((opcode == 0x33 || opcode == 0x3b) && word >> 25 == 1 && funct3 >= 4) { // div, rem
      for (const reg_t source : {insn.rs1(), insn.rs2()})
        operand(opcode == 0x3b ? uint32_t(state.XPR[source]) : state.XPR[source]);
    } else if (opcode == 0x53 && (word >> 27 == 0x03 || word >> 27 == 0x0b)) { // fdiv, fsqrt
      operand(state.FPR[insn.rs1()].v[0]);
      if (word >> 27 == 0x03)
        operand(state.FPR[insn.rs2()].v[0]);
    } else if (opcode == 0x57) {
      vector_operands(insn, funct3, word >> 26);
    }
    context(insn, opcode, funct3);
  }

  // What sim/isa/riscv/audit/effects.py needs to know besides the instruction's bits.
  void context(insn_t insn, uint32_t opcode, uint32_t funct3) {
    const uint32_t word = insn.bits();
    const auto &scalars = core_->get_state()->XPR;
    const vectorUnit_t &unit = core_->VU;
    const bool vector_access = (opcode == 0x07 || opcode == 0x27) && (funct3 == 0 || funct3 > 4);
    if ((word & 0xfe007fff) == 0x3033) { // sltu zero, address, size declares bytes public.
      emit(kContext, scalars[insn.rs1()] & kValueMask);
      emit(kContext, scalars[insn.rs2()] & kValueMask);
    } else if ((vector_access || (opcode == 0x57 && funct3 != 7)) && unit.reg_file) {
      const reg_t length = unit.vl->read();
      emit(kContext, length << 8 | (unit.vtype->read() & 0xff));
      const auto *mask = static_cast<const uint8_t *>(unit.reg_file);
      for (reg_t at = 0; vector_access && !insn.v_vm() && 8 * at < length; ++at)
        emit(kContext, mask[at]);
    } else if (opcode == 0x2b && decode(word) && decode(word)->op == Op::permute) {
      emit(kContext, uint32_t(scalars[kPattern.of(word)]));
    }
  }

  void vector_operands(insn_t insn, uint32_t funct3, uint32_t funct6) {
    const bool integers = funct3 == 2 || funct3 == 6, floats = funct3 == 1 || funct3 == 5;
    const bool divides = (integers && funct6 >> 2 == 0x08) || (floats && funct6 >> 1 == 0x10);
    const bool root = funct3 == 1 && funct6 == 0x13 && insn.rs1() == 0;
    if (!(divides || root) || !core_->VU.reg_file)
      return;
    operand(digest(insn.rs2()));
    const state_t &state = *core_->get_state();
    if (divides)
      operand(funct3 == 6   ? state.XPR[insn.rs1()]
              : funct3 == 5 ? state.FPR[insn.rs1()].v[0]
                            : digest(insn.rs1()));
  }

  // Of the first vl elements of a register group.
  uint64_t digest(reg_t first) const {
    const vectorUnit_t &unit = core_->VU;
    const auto *bytes = static_cast<const uint8_t *>(unit.reg_file);
    const reg_t start = first * unit.vlenb, size = unit.vl->read() * unit.vsew / 8;
    uint64_t hash = 0;
    for (reg_t at = start; at < std::min(start + size, 32 * unit.vlenb); ++at)
      hash = (hash + bytes[at] + 1) * 0x100000001b3;
    return hash;
  }

  // Code is read-only, so each instruction is read once.
  uint32_t bits() {
    const size_t index = (pc_ - kCode) / 2;
    if (index >= code_.size())
      code_.resize(index + 1);
    if (!code_[index]) {
      peeking_ = true;
      code_[index] = core_->get_mmu()->load<uint16_t>(pc_);
      if ((code_[index] & 3) == 3)
        code_[index] |= uint32_t(core_->get_mmu()->load<uint16_t>(pc_ + 2)) << 16;
      peeking_ = false;
    }
    return code_[index];
  }

  void operand(uint64_t value) { emit(kOperand, value * 0x9e3779b97f4a7c15 >> 16); }

  void emit(Kind kind, uint64_t rest) {
    const uint64_t event = kind << 60 | rest;
    fwrite_unlocked(&event, sizeof event, 1, sink_);
  }

  processor_t *core_ = nullptr;
  std::FILE *sink_ = nullptr;
  std::vector<uint32_t> code_;
  std::vector<std::pair<Kind, uint64_t>> held_;
  uint64_t watched_ = 0, watched_size_ = 0, entry_ = 0, pc_ = 0;
  bool started_ = false, peeking_ = false, sets_length_ = false;
};
