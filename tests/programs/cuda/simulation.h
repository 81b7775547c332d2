#pragma once

#include <chrono>
#include <cstdlib>
#include <string_view>

#include "records.h"

// What the simulated driver tells the simulated CUPTI, once a tool has loaded that.
extern "C" {
void SimulateCallback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
// `end` is when the record is complete.
void SimulateRecord(const void* record, std::size_t size, std::uint64_t end);
}

inline std::uint64_t TimeOfDay() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Each happens once, in the middle of the program.
inline bool HasFault(std::string_view name) {
  const char* fault = std::getenv("SIMULATED_FAULT");
  return fault != nullptr && fault == name;
}
