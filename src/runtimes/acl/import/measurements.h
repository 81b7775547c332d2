#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kit/import/json.h"
#include "profile/details.h"

// One test's measurements, with their keys taken apart.
namespace opline::acl {

// One value for each run. A kernel that did not run in it has none, or 0.
using Series = std::vector<std::optional<Nanos>>;

struct Launch {
  std::string node;  // Empty outside a graph.
  std::string kernel;
  bool on_opencl = false;
  WorkSize size;
  Series durations;
  Series since_queued;
  Series since_submitted;
};

struct Reading {
  Counter counter;
  std::vector<double> values;  // One for each run, or one in all.
};

struct Measurements {
  std::size_t runs = 0;
  Series wall;                   // Empty without a wall clock.
  std::vector<Launch> launches;  // In order of execution on each instrument.
  std::vector<Reading> readings;
  bool guessed_nodes = false;
  std::vector<std::string> unusable;  // Keys.
};

// `iterations` is what the header says, if anything.
Result<Measurements> ReadMeasurements(const json::Value& test,
                                      std::optional<std::size_t> iterations);

}  // namespace opline::acl
