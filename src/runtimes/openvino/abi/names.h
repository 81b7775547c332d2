#pragma once

#include <cstdint>

// What the hook, the runner and the reader agree on.
namespace opline::openvino {

// Of attached graphs: a model's XML, and that of the graph that the CPU plug-in executes.
inline constexpr const char* kIrFormat = "openvino";
// Of the steps that are recorded inside another runtime's run.
inline constexpr const char* kDelegatedBackend = "OpenVINO";
// A step whose node is known only by its type, or not at all, is called "#GRAPH.POSITION". GRAPH
// counts the model's executed graphs.
inline constexpr char kPositionMark = '#';

// The hook exports this for the runner. It sets the flags of later runs and whether their nodes are
// followed, and returns the model that was described last.
inline constexpr const char* kDriveSymbol = "opline_openvino_drive";
using Drive = std::uint32_t(std::uint32_t flags, bool follows_nodes);

}  // namespace opline::openvino
