#pragma once

#include <cstdint>

#include "runtimes/onnxruntime/hook/live_graph.h"

// The tensors of a run that is in progress.
namespace opline::onnxruntime {

// Whether the frame agrees with the graph that is being run: each name has one place of its own.
// Only then may a Frame be used with this layout.
bool FrameMatches(SafeReader& memory, const FrameLayout& layout, Address context,
                  const LiveGraph& graph);

class Frame {
 public:
  Frame(const FrameLayout& layout, Execution execution);

  // A node's arguments are its inputs, its implicit inputs and its outputs, in that order. Null for
  // one that is left out.
  const OrtValue* Argument(std::size_t position) const;

 private:
  SafeReader::Span values_;
  SafeReader::Span places_;  // From the node's first on.
};

}  // namespace opline::onnxruntime
