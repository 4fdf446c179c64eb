// The functions of a library that holds one Verilated unit. sim/cosim/cpp/library.cpp has them.
#pragma once

#include "functional_unit.hpp"

extern "C" {
// A unit just out of reset.
void *radixlab_rtl_open(const Shape *shape);
// As FunctionalUnit::execute. It returns once the instruction is accepted, with others in flight.
bool radixlab_rtl_execute(void *rtl, uint32_t word, uint32_t pattern, Vector *data);
// What went wrong, or null. After a failure the unit does nothing more.
const char *radixlab_rtl_failure(void *rtl);
}
