#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The shapes that a run is given, as bytes that are quick to build and compare. For each input: its
// name, a zero byte, its rank (-1 if unknown) and its extents, all as native 64-bit integers.
namespace opline::hook {

void AppendShape(std::string& shapes, std::string_view name,
                 std::optional<std::span<const std::int64_t>> extents);

// What a run was given, as the SDK takes it.
struct GivenInputs {
  // For the current run.
  void Record() const {
    if (id != 0) opline_run_sized_inputs(id, sizes.data(), sizes.size());
  }
  std::uint64_t Hash() const;

  opline_id id = 0;
  std::vector<std::int64_t> sizes{};  // None for the first few shapes of these inputs.
  std::uint64_t elements = 0;         // In all of them.
};

// Empty shapes stand for inputs of which nothing is known. New shapes take no more memory.
GivenInputs DescribeInputs(const std::string& shapes);
// For a model whose inputs never change.
opline_id DescribeFixedInputs(const std::string& shapes);

}  // namespace opline::hook
