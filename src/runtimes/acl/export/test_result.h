#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/report.h"

namespace opline::acl {

struct Measurement {
  std::string unit;
  bool is_whole = false;    // Printed without decimals.
  std::vector<double> raw;  // One for each run, or one in all.
};

// Everything is sorted as text, as the library has it.
struct Test {
  std::string name;
  std::vector<std::string> infos;
  std::map<std::string, std::map<std::string, std::string>> layer_data;
  std::map<std::string, Measurement> measurements;
};

Test MakeTest(const Report& report);

}  // namespace opline::acl
