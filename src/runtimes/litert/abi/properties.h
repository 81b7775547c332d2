#pragma once

namespace opline::litert {

// A property of the model: the subgraph that its runs begin in, if that is not the first.
inline constexpr const char* kSubgraphProperty = "subgraph";

}  // namespace opline::litert
