#pragma once

#include <string>
#include <variant>
#include <vector>

#include "runtimes/onnxruntime/hook/layout.h"
#include "runtimes/onnxruntime/hook/value_type.h"

// The graph that a session executes, as read from its memory.
namespace opline::onnxruntime {

struct LiveArgument {
  std::string name;  // Empty if it is left out.
  ValueType type;    // As declared or inferred, or the constant's own.
  bool is_constant = false;
  std::string values;  // The bytes of a constant that is small enough to decide a shape.
};

struct LiveAttribute {
  std::string name;
  // std::monostate is a value that was not read.
  std::variant<std::monostate, std::int64_t, float, std::string, std::vector<std::int64_t>> value;
};

struct LiveGraph;

struct LiveNode {
  std::size_t index;
  std::string name;
  std::string type;
  std::string domain;
  std::string provider;
  std::vector<LiveArgument> inputs;
  std::vector<std::string> implicit_inputs;  // What its bodies read from outside.
  std::vector<LiveArgument> outputs;
  std::vector<LiveAttribute> attributes;
  std::vector<LiveGraph> bodies;
};

struct LiveGraph {
  Address state;
  std::string role;  // The attribute that holds a body.
  std::vector<LiveNode> nodes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  // If not, its order, its signature or a body is missing. The nodes that are there are right.
  bool is_whole = true;
};

// With its bodies. Each node is checked against the graph before the C API sees it.
Result<LiveGraph> ReadLiveGraph(const Api& api, SafeReader& memory, const Layout& layout,
                                Address state);

}  // namespace opline::onnxruntime
