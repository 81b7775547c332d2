#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/id_map.h"
#include "base/result.h"
#include "profile/profile.h"

namespace opline {

// The named sizes of runs: the symbols of a model's inputs, "x.1" for the second axis of the input
// x, and "tokens" and "context".
class Dimensions {
 public:
  explicit Dimensions(const Profile& profile) : profile_(profile) {}

  std::optional<std::int64_t> SizeIn(const Run& run, const std::string& name);
  // Symbols come before the axes that have them.
  std::vector<std::string> NamesIn(const Run& run);

 private:
  using Extents = std::vector<std::pair<std::string, std::int64_t>>;
  const Extents& ExtentsOf(const Run& run);

  const Profile& profile_;
  IdMap<std::uint64_t, Extents> by_model_and_inputs_;
};

inline constexpr const char* kTokensDimension = "tokens";
inline constexpr const char* kContextDimension = "context";

// "seq=128" or "seq=64..128".
struct DimensionRange {
  static Result<DimensionRange> Parse(const std::string& text);

  std::string name;
  std::int64_t least = 0;
  std::int64_t most = 0;
};

}  // namespace opline
