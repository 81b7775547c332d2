#pragma once

#include <cstddef>
#include <cstdint>

// Turns CUPTI's buffers of records into launches.
namespace opline::cuda {

// CUPTI's clock is the time of day, which may be set. Choosing another for it could not be undone
// for a later tool, so the two are compared now and then.
void CompareClocks();

void LendBuffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records);
void ReadBuffer(void* context, std::uint32_t stream, std::uint8_t* buffer, std::size_t size,
                std::size_t valid);
// Warns of all that was lost so far.
void ReportLosses();

}  // namespace opline::cuda
