#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "format/descriptions.h"
#include "runtimes/armnn/abi/counter_directory.h"

namespace opline::armnn {

// Gives the backends' counters the protocol's uids, and turns their values into captures.
class CounterSender {
 public:
  // Returns whether the directory has grown.
  bool Add(const std::vector<format::CounterInfo>& counters);
  const CounterDirectory& directory() const { return directory_; }

  std::set<std::uint32_t> IdsOf(const std::vector<std::uint16_t>& uids) const;
  std::vector<std::uint16_t> UidsOf(const std::set<std::uint32_t>& ids) const;

  // These append to `out`.
  void AddSample(std::uint32_t id, std::int64_t time_ns, double value, std::string& out);
  void Flush(std::string& out);

 private:
  struct Counter {
    std::uint32_t id;
    bool absolute;
    // Values travel as whole numbers of 32 bits. What is left of an amount goes with the next.
    double unsent = 0;
  };

  CounterDirectory directory_;
  std::vector<Counter> by_uid_;
  std::map<std::uint32_t, std::uint16_t> uids_;
  std::set<std::uint16_t> sampled_;
  std::int64_t latest_ns_ = 0;
};

}  // namespace opline::armnn
