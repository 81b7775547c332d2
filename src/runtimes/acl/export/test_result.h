#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/report.h"

namespace opline::acl {

struct Measurement {
  std::string unit;
  bool is_whole = false;    // Printed without decimals.
  SpillList<double> raw{};  // One for each run, or one in all.
};

// Everything is sorted as text, as the library has it.
struct TestResult {
  std::string name;
  std::vector<std::string> infos;
  std::map<std::string, std::map<std::string, std::string>> layer_data;
  std::map<std::string, Measurement> measurements;
};

// One for each report.
Result<std::vector<TestResult>> MakeTestResults(std::span<const Report> reports);

}  // namespace opline::acl
